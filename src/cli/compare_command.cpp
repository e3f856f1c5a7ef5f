#include "cli/command.hpp"
#include "query/comparison.hpp"

#include <iostream>

namespace cs::cli {
namespace {

constexpr const char* compare_examples =
    R"(A scope's p99 or median is called slower or faster only if it moved by more than noise.

Examples:
  cyclescope compare before.cyclescope after.cyclescope
  cyclescope compare run.cyclescope run.cyclescope --before-to 10 --after-from 10)";

struct CompareArguments {
  std::array<std::string, 2> files;
  std::array<TimeRange, 2> ranges;
  exporting::Format format = exporting::Format::text;
};

// A terminal has no room for all the columns, so the tail has one table and the rest another.
void print_comparison(query::Comparison& comparison) {
  Table& scopes = comparison.scopes;
  const std::vector<Column> columns = scopes.columns;
  const std::size_t end_of_tail = scopes.find_column("verdict").value();
  const char* separator = "";
  const auto print = [&](const Table& table) {
    if (!table.rows.empty())
      exporting::write_table(table, exporting::Format::text, std::cout << std::exchange(separator, "\n"));
  };
  for (const bool is_tail : {true, false}) {
    for (std::size_t column = 1; column < columns.size(); ++column)
      scopes.columns[column].title = (column < end_of_tail) == is_tail ? columns[column].title : "";
    print(scopes);
  }
  print(comparison.counters);
}

int compare(const CompareArguments& arguments) {
  store::Session before(arguments.files[0]);
  store::Session after(arguments.files[1]);
  query::Notices notices;
  query::Comparison comparison =
      query::compare({before, arguments.ranges[0]}, {after, arguments.ranges[1]}, notices);
  if (arguments.format == exporting::Format::text) {
    print_comparison(comparison);
  } else {
    exporting::write_table(comparison.as_one_table(), arguments.format, std::cout);
  }
  if (comparison.scopes.rows.empty() && comparison.counters.rows.empty())
    tell("neither range has any call or sample");
  for (const std::string& notice : notices) tell(notice);
  for (const std::string& difference : comparison.machine) tell(difference);
  return 0;
}

}  // namespace

Command define_compare(CLI::App& app) {
  const auto arguments = std::make_shared<CompareArguments>();
  CLI::App* parser = app.add_subcommand("compare", "Print what changed between two sessions, or two ranges")
                         ->footer(compare_examples);
  parser->add_option("BEFORE", arguments->files[0], "The earlier session")
      ->required()
      ->type_name("")
      ->transform(session_by_name);
  parser->add_option("AFTER", arguments->files[1], "The later session")
      ->required()
      ->type_name("")
      ->transform(session_by_name);
  record::add_range_options(*parser, arguments->ranges[0], "before");
  record::add_range_options(*parser, arguments->ranges[1], "after");
  add_format_option(*parser, arguments->format);
  return {parser, [arguments] { return compare(*arguments); }};
}

}  // namespace cs::cli
