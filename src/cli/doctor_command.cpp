#include "base/text.hpp"
#include "cli/command.hpp"
#include "remote/questions.hpp"

namespace cs::cli {

Command define_doctor(CLI::App& app) {
  CLI::App* parser =
      app.add_subcommand("doctor", "Say what works on this machine, and what would fix the rest")
          ->footer("It changes nothing.\n\nExamples:\n  cyclescope doctor\n  cyclescope doctor --host web1");
  const auto host = std::make_shared<record::Host>();
  record::define_host_options(*parser, *host, "Say it of another machine, and try the connection to it");
  return {parser, [host] {
            for (const Row& row : remote::ask(*host, remote::Question::diagnosis).rows)
              exporting::write_checked(std::cout, escape_controls(plain_text(row.front())) + '\n');
            exporting::flush_checked(std::cout);
            return 0;
          }};
}

}  // namespace cs::cli
