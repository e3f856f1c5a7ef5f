#include "cli/interruption.hpp"

#include "base/error.hpp"
#include "cli/command.hpp"

#include <csignal>

namespace cs::cli {
namespace {

volatile std::sig_atomic_t received = 0;

}  // namespace

void run_interruptibly(const std::function<void(const std::function<bool()>&)>& work,
                       const std::function<std::string()>& what_is_kept) {
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action {};
    sigaction(number, nullptr, &action);
    if (action.sa_handler == SIG_IGN) continue;
    // SA_RESTART is left out, so that the signal also ends a read from a silent pipe.
    action.sa_flags = 0;
    action.sa_handler = [](int signal) { received = signal; };
    sigaction(number, &action, nullptr);
  }
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    work([] { return received != 0; });
  } catch (const Cancelled&) {
    tell("cancelled; " + what_is_kept());
    std::signal(received, SIG_DFL);
    std::raise(received);
    throw;
  }
}

}  // namespace cs::cli
