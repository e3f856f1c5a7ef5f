#include "cli/command.hpp"
#include "remote/agent.hpp"

namespace cs::cli {

// Only ssh runs this, so the help leaves it out.
Command define_agent(CLI::App& app) {
  return {app.add_subcommand("agent", "Answer another machine's cyclescope, on stdin and stdout")->group(""),
          [] {
            remote::run_agent();
            return 0;
          }};
}

}  // namespace cs::cli
