#include "cli/command.hpp"
#include "counters/catalogue.hpp"
#include "import/rocprof/gpu_definitions.hpp"
#include "query/library_table.hpp"
#include "remote/questions.hpp"

#include <fmt/format.h>

namespace cs::cli {
namespace {

constexpr const char* list_examples = R"(Examples:
  cyclescope list
  cyclescope list fault
  cyclescope list 'L1-*' --format json
  cyclescope list TCC --definitions counter_defs.yaml --gpu gfx90a
  cyclescope list --functions ./server 'Cache::*'
  cyclescope list --sessions --host web1)";

struct ListArguments {
  std::string pattern;
  std::optional<std::string> binary;
  bool sessions = false;
  record::Host host;
  std::filesystem::path definitions;
  std::string gpu;
  std::vector<Formula> formulas;
  exporting::Format format = exporting::Format::text;
};

void add_gpu_counters(Table& table, const ListArguments& arguments) {
  const importing::GpuDefinitions definitions =
      importing::read_gpu_definitions(arguments.definitions, arguments.gpu);
  for (const std::string& notice : definitions.notices) tell(notice);
  std::map<std::string, std::string> problems;
  for (const importing::GpuMetric& metric :
       importing::gpu_metrics(definitions, importing::hardware_counters(definitions), arguments.formulas)) {
    problems[metric.formula.name] = metric.constants.empty()
                                        ? metric.problem
                                        : fmt::format("needs {}, from -m", fmt::join(metric.constants, ", "));
  }
  for (const auto& [name, counter] : definitions.counters) {
    if (!counters::matches_pattern(arguments.pattern, name, counter.block, counter.description)) continue;
    const std::string& problem = problems[name];
    const std::map<std::string, std::string> cells{{"name", name},
                                                   {"description", counter.description},
                                                   {"block", counter.block},
                                                   {"event", counter.event},
                                                   {"device", definitions.gpu},
                                                   {"works", problem.empty() ? "yes" : "no"},
                                                   {"status", problem.empty() ? "ok" : problem},
                                                   {"note", "only in files that are imported"},
                                                   {"formula", counter.formula}};
    Row& row = table.rows.emplace_back();
    for (const Column& column : table.columns)
      row.push_back(cells.contains(column.name) ? cell_unless_empty(cells.at(column.name)) : Cell());
  }
}

// A commit is cut short, and the file, which is longest, comes last. Another release's table may lack either.
void fit_sessions_to_terminal(Table& table) {
  if (const std::optional<std::size_t> commit = table.find_column("commit")) {
    for (Row& row : table.rows)
      row[*commit] = cell_unless_empty(plain_text(row[*commit]).substr(0, query::short_commit_digits));
  }
  if (const std::optional<std::size_t> file = table.find_column("file")) {
    const auto move_to_end = [place = static_cast<std::ptrdiff_t>(*file)](auto& items) {
      std::rotate(items.begin() + place, items.begin() + place + 1, items.end());
    };
    move_to_end(table.columns);
    for (Row& row : table.rows) move_to_end(row);
  }
}

Table list_sessions(const ListArguments& arguments) {
  Table table = remote::ask(arguments.host, remote::Question::sessions);
  std::erase_if(table.rows,
                [&](const Row& row) { return !row_holds(table.columns, row, arguments.pattern); });
  if (arguments.format == exporting::Format::text) fit_sessions_to_terminal(table);
  return table;
}

Table list_functions(const ListArguments& arguments) {
  std::vector words{arguments.binary.value()};
  if (!arguments.pattern.empty()) words.push_back(arguments.pattern);
  return remote::ask(arguments.host, remote::Question::functions, words);
}

Table list_counters(const ListArguments& arguments) {
  Table table = remote::ask(arguments.host, remote::Question::counters, {arguments.pattern});
  table.columns.push_back({"formula", Style::text, "Formula", true});
  for (Row& row : table.rows) row.emplace_back();
  if (!arguments.definitions.empty()) add_gpu_counters(table, arguments);
  if (table.rows.empty()) tell(fmt::format("no counter matches '{}'", arguments.pattern));
  // A terminal has no room for every column.
  for (Column& column : table.columns) {
    if (column.name == "device" || column.name == "event" || column.name == "unit") column.title.clear();
  }
  return table;
}

int list(const ListArguments& arguments) {
  const Table table = arguments.sessions ? list_sessions(arguments)
                      : arguments.binary ? list_functions(arguments)
                                         : list_counters(arguments);
  exporting::write_table(table, arguments.format, std::cout);
  return 0;
}

}  // namespace

Command define_list(CLI::App& app) {
  const auto arguments = std::make_shared<ListArguments>();
  CLI::App* parser =
      app.add_subcommand("list", "List the counters that work here, a program's functions, or the sessions")
          ->footer(list_examples);
  parser
      ->add_option("PATTERN", arguments->pattern,
                   "Part of a name, block or description, or a name with * and ?")
      ->type_name("");
  parser
      ->add_option("--functions", arguments->binary,
                   "List this program's functions, and whether --time can time each")
      ->type_name("FILE");
  parser->add_flag("--sessions", arguments->sessions, "List the sessions in the library")
      ->excludes("--functions");
  record::define_host_options(*parser, arguments->host, "List those of another machine, over ssh");
  add_definition_options(*parser, arguments->definitions, arguments->gpu, arguments->formulas);
  add_format_option(*parser, arguments->format);
  return {parser, [arguments] { return list(*arguments); }};
}

}  // namespace cs::cli
