#include "query/library_table.hpp"

#include "base/text.hpp"
#include "query/digest.hpp"
#include "query/turns.hpp"
#include "store/library.hpp"
#include "store/session_file.hpp"

namespace cs::query {
namespace {

Row library_row(const std::filesystem::path& path) {
  const std::string name = to_valid_utf8(path.stem().string());
  const std::string file = to_valid_utf8(path.string());
  try {
    store::Session session(path);
    const store::Session::Snapshot snapshot(session);
    const Digest digest = digest_of(session);
    const RunSummary run = summary_of_run(session);
    const std::optional<CheckResult::Outcome> verdict = run.verdict();
    return {cell_unless_empty(digest.start_time),
            name,
            std::string(digest.state()),
            cell(session.read(store::writing_process)),
            digest.axis.is_time() ? Cell(digest.progress.end_ns) : Cell(),
            digest.progress.calls,
            digest.size_bytes,
            digest.title,
            file,
            cell_unless_empty(run.main_scope),
            cell(run.p99_ns),
            cell(run.max_ns),
            verdict ? Cell(name_of(*verdict)) : Cell(),
            cell_unless_empty(run.commit)};
  } catch (const Error& error) {
    return {{}, name, to_valid_utf8(error.what()), {}, {}, {}, {}, {}, file, {}, {}, {}, {}, {}};
  }
}

}  // namespace

std::optional<CheckResult::Outcome> RunSummary::verdict() const {
  for (const auto outcome :
       {CheckResult::Outcome::failed, CheckResult::Outcome::unchecked, CheckResult::Outcome::passed}) {
    if (std::ranges::count(budgets, outcome, &CheckResult::outcome) > 0) return outcome;
  }
  return std::nullopt;
}

RunSummary summary_of_run(Session& session) {
  RunSummary run;
  run.budgets = glance_at_budgets(session, session.budgets());
  run.commit = plain_text(session.info(store::info_key::git_commit));
  std::optional<NameId> leader = leading_scope(session);
  if (!leader) leader = leading_turns(session);
  if (!leader) return run;
  const Name& name = session.name(*leader);
  run.main_scope = name.text;
  if (!Axis::of(session).is_time()) return run;
  const ScopeStats stats = scope_stats(session, {}, name.kind)[*leader];
  run.p99_ns = stats.detailed.percentile(Percentile::p99);
  run.max_ns = stats.max_ns();
  return run;
}

Table library_table() {
  Table table({{"start_time", Style::text, "Started"},
               {"name", Style::text, "Name"},
               {"state", Style::text, "State"},
               {"recorder", Style::exact, "Recorder", true},
               {"duration_ns", Style::duration, "Length"},
               {"calls", Style::amount, "Calls"},
               {"size_bytes", Style::amount, "Bytes"},
               {"command", Style::text},
               {"file", Style::text, "File"},
               {"main_scope", Style::text, "Main scope", true},
               {"p99_ns", Style::duration, "p99", true},
               {"max_ns", Style::duration, "Worst", true},
               {"budgets", Style::text, "Budgets", true},
               {"commit", Style::text, "Commit", true}});
  for (const std::filesystem::path& path : store::library_sessions()) table.add(library_row(path));
  std::ranges::sort(table.rows, std::greater());
  return table;
}

}  // namespace cs::query
