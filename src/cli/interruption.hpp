#pragma once

#include <functional>

namespace cs::cli {

// Runs work that leaves temporary files unless it unwinds. It gets a function that says whether Ctrl-C or
// another signal has asked it to stop. If it then throws Cancelled, the process ends by that signal.
void run_interruptibly(const std::function<void(const std::function<bool()>& interrupted)>& work);

}  // namespace cs::cli
