#include "cli/command.hpp"
#include "record/diagnosis.hpp"

namespace cs::cli {

Command define_doctor(CLI::App& app) {
  CLI::App* parser =
      app.add_subcommand("doctor", "Say what works on this machine, and what would fix the rest")
          ->footer("It changes nothing.\n\nExamples:\n  cyclescope doctor");
  return {parser, [] {
            exporting::write_checked(std::cout, counters::describe(record::diagnose()));
            exporting::flush_checked(std::cout);
            return 0;
          }};
}

}  // namespace cs::cli
