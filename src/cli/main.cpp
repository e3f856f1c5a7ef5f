#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"

namespace cs::cli {
namespace {

constexpr const char* examples = R"(Examples:
  cyclescope record -o run.cyclescope -- ./server --batch 8
  cyclescope report run.cyclescope
  cyclescope report run.cyclescope --table worst --name infer
  cyclescope-gui run.cyclescope

'cyclescope COMMAND --help' says more about each command.)";

int run(int argc, char** argv) {
  const record::SplitArguments arguments(argc, argv);
  CLI::App app("Live performance counters and worst-case latency.", "cyclescope");
  app.set_version_flag("-V,--version", "cyclescope " CYCLESCOPE_VERSION, "Print the version and exit");
  app.get_formatter()->label("SUBCOMMAND", "COMMAND");
  app.require_subcommand(0, 1);
  const std::vector<Command> commands{define_record(app, arguments),
                                      define_pull(app),
                                      define_report(app),
                                      define_import(app),
                                      define_export(app),
                                      define_compare(app),
                                      define_check(app),
                                      define_query(app),
                                      define_metrics(app),
                                      define_list(app),
                                      define_doctor(app),
                                      define_agent(app)};
  app.footer(examples);

  const std::string first = arguments.ours.empty() ? "" : arguments.ours.front();
  const auto command = std::find_if(commands.begin(), commands.end(),
                                    [&](const Command& other) { return other.parser->get_name() == first; });
  const int failure_status = command == commands.end() ? bad_input : command->failure_status;
  try {
    if (command == commands.end() && !first.empty() && !first.starts_with('-')) {
      std::vector<std::string> names;
      names.reserve(commands.size());
      for (const Command& other : commands) names.push_back(other.parser->get_name());
      throw Error("there is no command '{}'.{}", first, suggest(first, names));
    }
    // For 'record', the words after "--" are the program to run. The other commands take them as file names.
    std::vector<std::string> words(argv + 1,
                                   first == "record" ? argv + 1 + arguments.ours.size() : argv + argc);
    std::reverse(words.begin(), words.end());
    app.parse(words);
    if (command != commands.end()) return command->run();
    std::cerr << app.help();
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    tell(fmt::format("{}; see 'cyclescope {}--help'", error.what(),
                     command == commands.end() ? "" : first + " "));
  } catch (const std::exception& error) {
    tell(error.what());
  }
  return failure_status;
}

}  // namespace
}  // namespace cs::cli

int main(int argc, char** argv) {
  try {
    return cs::cli::run(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "cyclescope: %s\n", error.what());
    return cs::cli::bad_input;
  }
}
