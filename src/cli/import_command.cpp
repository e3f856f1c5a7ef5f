#include "base/text.hpp"
#include "cli/command.hpp"
#include "cli/interruption.hpp"
#include "cli/status_line.hpp"
#include "import/import.hpp"

#include "base/error.hpp"

namespace cs::cli {
namespace {

constexpr const char* import_examples =
    R"(INPUT is perf stat's output, Trace Event JSON or rocprof's CSV, gzipped or not.

Examples:
  cyclescope import trace.json.gz -o trace.cyclescope
  perf stat -I 100 -x, ./server 2>&1 | cyclescope import - -o perf.cyclescope
  cyclescope import results.csv -o gpu.cyclescope --definitions metrics.xml --gpu gfx90a -m SE_NUM=8)";

int import_input(importing::ImportRequest request) {
  if (request.input == "-") request.input = "/dev/stdin";
  if (request.output.empty()) throw Error("-o takes a file's name");
  std::string account;
  run_interruptibly([&](const std::function<bool()>& interrupted) {
    StatusLine status;
    request.progress = [&](double share) {
      status.show_progress("Importing", share);
      return !interrupted();
    };
    account = importing::import_file(request);
  });
  for (const std::string_view line : split(trim(account), '\n')) tell(line);
  return 0;
}

}  // namespace

Command define_import(CLI::App& app) {
  const auto request = std::make_shared<importing::ImportRequest>();
  CLI::App* parser =
      app.add_subcommand("import", "Make a session from another tool's file")->footer(import_examples);
  parser->add_option("INPUT", request->input, "The file, or - for standard input")->required()->type_name("");
  parser->add_option("-o,--output", request->output, "Where to write the session")
      ->required()
      ->type_name("FILE");
  parser->add_flag("-f,--force", request->replace, "Replace FILE if it exists");
  add_definition_options(*parser, request->definitions, request->gpu, request->formulas);
  return {parser, [request] { return import_input(*request); }};
}

}  // namespace cs::cli
