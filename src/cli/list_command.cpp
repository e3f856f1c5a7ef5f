#include "cli/command.hpp"
#include "counters/catalogue.hpp"

#include <fmt/format.h>

namespace cs::cli {
namespace {

constexpr const char* examples = R"(Examples:
  cyclescope list
  cyclescope list fault
  cyclescope list 'L1-*' --format json)";

struct Arguments {
  std::string pattern;
  exchange::Format format = exchange::Format::text;
};

int list(const Arguments& arguments) {
  Table table = counters::catalogue(arguments.pattern);
  if (table.rows.empty()) tell(fmt::format("no counter matches '{}'", arguments.pattern));
  // A terminal has no room for every column.
  for (Column& column : table.columns) {
    if (column.name == "device" || column.name == "event" || column.name == "unit") column.title.clear();
  }
  exchange::write_table(table, arguments.format, std::cout);
  return 0;
}

}  // namespace

Command define_list(CLI::App& app) {
  const auto arguments = std::make_shared<Arguments>();
  CLI::App* parser =
      app.add_subcommand("list", "List the counters, and whether each works here")->footer(examples);
  parser
      ->add_option("PATTERN", arguments->pattern,
                   "Part of a name, block or description, or a name with * and ?")
      ->type_name("");
  add_format_option(*parser, arguments->format);
  return {parser, [arguments] { return list(*arguments); }};
}

}  // namespace cs::cli
