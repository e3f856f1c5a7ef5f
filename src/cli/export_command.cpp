#include "cli/command.hpp"
#include "cli/interruption.hpp"
#include "cli/status_line.hpp"
#include "export/excerpt.hpp"
#include "export/folded_export.hpp"
#include "export/trace_export.hpp"
#include "store/library.hpp"
#include "store/schema.hpp"

namespace cs::cli {
namespace {

constexpr const char* export_examples = R"(Examples:
  cyclescope export run.cyclescope -o run.json
  cyclescope export run.cyclescope -o run.folded
  cyclescope export run.cyclescope -o spike.cyclescope --from 10 --to 12.5)";

struct ExportArguments {
  std::filesystem::path file;
  std::filesystem::path output;
  bool replace = false;
  TimeRange range;
};

void check_output(const ExportArguments& arguments) {
  std::error_code ignored;
  const std::filesystem::path extension = arguments.output.extension();
  if (extension != ".json" && extension != ".folded" && extension != store::session_extension)
    throw Error("-o takes a name that ends in .json, .folded or .cyclescope, not '{}'",
                arguments.output.string());
  if (store::is_same_file(arguments.file, arguments.output))
    throw Error("'{}' is the session itself; choose another name", arguments.output.string());
  if (!arguments.replace && std::filesystem::exists(arguments.output, ignored))
    throw Error("'{}' already exists; use -f to replace it", arguments.output.string());
}

int export_session(const ExportArguments& arguments) {
  store::Session session(arguments.file);
  check_output(arguments);
  if (arguments.range.from > session.progress().end_ns) tell("the range starts after the session");
  std::vector<std::string> notices;
  run_interruptibly([&](const std::function<bool()>& interrupted) {
    session.cancel_when(interrupted);
    StatusLine status;
    const auto progress = [&](double share) {
      status.show_progress("Exporting", share);
      return !interrupted();
    };
    notices = arguments.output.extension() == store::session_extension
                  ? exporting::write_excerpt(
                        session, arguments.range, arguments.output,
                        arguments.replace ? store::IfExists::replace : store::IfExists::fail, progress)
              : arguments.output.extension() == ".folded"
                  ? exporting::export_folded(session, arguments.range, arguments.output)
                  : exporting::export_trace(session, arguments.range, arguments.output, progress);
  });
  for (const std::string& notice : notices) tell(notice);
  return 0;
}

}  // namespace

Command define_export(CLI::App& app) {
  const auto arguments = std::make_shared<ExportArguments>();
  CLI::App* parser =
      app.add_subcommand("export", "Write a range as a small session, a trace for Perfetto, or folded stacks")
          ->footer(export_examples);
  parser->add_option("FILE", arguments->file, "The session")
      ->required()
      ->type_name("")
      ->transform(session_by_name);
  parser
      ->add_option("-o,--output", arguments->output,
                   "OUT.cyclescope, OUT.json in the Trace Event format, or OUT.folded for flamegraph.pl")
      ->required()
      ->type_name("OUT");
  parser->add_flag("-f,--force", arguments->replace, "Replace OUT if it exists");
  record::add_range_options(*parser, arguments->range);
  return {parser, [arguments] { return export_session(*arguments); }};
}

}  // namespace cs::cli
