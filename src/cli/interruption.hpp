#pragma once

#include <functional>
#include <string>

namespace cs::cli {

// Lets `work` unwind, and so remove its temporary files, when Ctrl-C or another signal asks the process to
// stop. `work` polls `interrupted`, and throws Cancelled once that is true. The process then ends by that
// signal, once it has told the user `what_is_kept`.
void run_interruptibly(
    const std::function<void(const std::function<bool()>& interrupted)>& work,
    const std::function<std::string()>& what_is_kept = [] { return "nothing was written"; });

}  // namespace cs::cli
