#include "cli/command.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "formula/presets.hpp"
#include "store/library.hpp"

namespace cs::cli {

void tell(std::string_view message) { std::cerr << "cyclescope: " + escape_controls(message) + "\n"; }

std::string session_by_name(const std::string& argument) {
  const std::filesystem::path path = store::file_or_named_session(argument);
  if (std::error_code ignored; path.empty() || path.has_parent_path() || exists(path, ignored)) return path;
  std::vector<std::string> names;
  for (const std::filesystem::path& session : store::library_sessions()) names.push_back(session.stem());
  if (const std::string hint = suggest_if_near(argument, names); !hint.empty())
    throw Error("cannot open '{}': there is no such file, and no such session in the library.{}", argument,
                hint);
  return path;
}

void add_format_option(CLI::App& parser, exporting::Format& format) {
  parser
      .add_option_function<std::string>(
          "--format", [&format](const std::string& name) { format = exporting::parse_format(name); },
          "text (the default), csv or json")
      ->type_name("FORMAT");
}

CLI::Option* add_formula_option(CLI::App& parser, std::vector<Formula>& formulas) {
  return parser.add_option("-m,--formula")
      ->description("A formula to work out, or a preset's name")
      ->type_name("NAME=FORMULA")
      ->take_all()
      ->each([&formulas](const std::string& text) { formulas.push_back(formula::formula_or_preset(text)); });
}

void add_definition_options(CLI::App& parser, std::filesystem::path& definitions, std::string& gpu,
                            std::vector<Formula>& formulas) {
  CLI::Option* file =
      parser.add_option("--definitions", definitions, "rocprofiler's metrics.xml or counter_defs.yaml")
          ->type_name("FILE");
  parser.add_option("--gpu", gpu, "The architecture to take from it, such as gfx90a")
      ->type_name("NAME")
      ->needs(file);
  add_formula_option(parser, formulas)
      ->description("A constant such as SE_NUM=8, a formula, or a preset's name");
}

}  // namespace cs::cli
