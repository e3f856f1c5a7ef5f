#pragma once

#include <functional>

namespace cs::cli {

// Lets `work` unwind, and so remove its temporary files, when Ctrl-C or another signal asks the process to
// stop. `work` polls `interrupted`, and throws Cancelled once that is true. The process then ends by that
// signal.
void run_interruptibly(const std::function<void(const std::function<bool()>& interrupted)>& work);

}  // namespace cs::cli
