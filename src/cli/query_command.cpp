#include "cli/command.hpp"
#include "store/sql.hpp"

#include <iostream>

namespace cs::cli {
namespace {

constexpr const char* query_examples =
    R"text(It reads calls, scope_stats, worst_calls, counter_samples, events and losses.

Examples:
  cyclescope query run.cyclescope 'SELECT name, count, max_ns FROM scope_stats'
  cyclescope query run.cyclescope "SELECT thread_name, count(*) FROM calls
      WHERE name = 'infer' AND duration_ns > 1e6 GROUP BY thread")text";

struct QueryArguments {
  std::string file;
  std::string sql;
  exporting::Format format = exporting::Format::text;
};

int run_query(const QueryArguments& arguments) {
  std::ios::sync_with_stdio(false);
  store::Session session(arguments.file);
  store::run_sql(session, arguments.sql, *exporting::make_sink(arguments.format, std::cout));
  const store::Session::Snapshot snapshot(session);
  if (!session.folds({}).empty() || !session.thinned().empty())
    tell("some calls were folded or thinned, and are not in 'calls'; 'losses' counts them");
  return 0;
}

}  // namespace

Command define_query(CLI::App& app) {
  const auto arguments = std::make_shared<QueryArguments>();
  CLI::App* parser = app.add_subcommand("query", "Run read-only SQL over a session and all its calls")
                         ->footer(query_examples);
  parser->add_option("FILE", arguments->file, "The session")
      ->required()
      ->type_name("")
      ->transform(session_by_name);
  parser->add_option("SQL", arguments->sql, "One statement, in SQLite's dialect")->required()->type_name("");
  add_format_option(*parser, arguments->format);
  return {parser, [arguments] { return run_query(*arguments); }};
}

}  // namespace cs::cli
