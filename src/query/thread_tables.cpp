// The tables of what threads do unmarked: their stalls, their turns, and the turns of their pools.
#include "base/text.hpp"
#include "query/breakdown.hpp"
#include "query/table_writers.hpp"
#include "query/turns.hpp"

namespace cs::query {
namespace {

std::vector<Column> thread_table_columns(const char* count_title) {
  return {{"name", Style::text, "Name"},
          {"state", Style::text},
          {"count", Style::amount, count_title},
          {"total_ns", Style::duration, "Total"},
          {"mean_ns", Style::duration, "Mean"},
          {"min_ns", Style::duration},
          {"p50_ns", Style::duration, "p50"},
          {"p90_ns", Style::duration},
          {"p99_ns", Style::duration, "p99"},
          {"p999_ns", Style::duration, "p99.9"},
          {"max_ns", Style::duration, "Worst"},
          {"unfinished", Style::amount, "Open", true},
          {"thread", Style::exact},
          {"pid", Style::exact},
          {"thread_name", Style::text}};
}

Row thread_table_row(const TableJob& job, const Name& name, const ScopeStats& stats) {
  const DurationSummary& all = stats.detailed;
  const std::optional<ThreadId> thread = name.thread;
  return {name.text,
          name.stall ? Cell(word_for(*name.stall)) : Cell(),
          all.count,
          all.total_ns,
          cell(all.mean()),
          cell(all.min()),
          cell(all.percentile(Percentile::p50)),
          cell(all.percentile(Percentile::p90)),
          cell(all.percentile(Percentile::p99)),
          cell(all.percentile(Percentile::p999)),
          cell(all.max()),
          stats.unfinished,
          thread ? job.tid_of(*thread) : Cell(),
          thread ? job.pid_of(*thread) : Cell(),
          thread ? job.name_of(*thread) : Cell()};
}

struct NamedStats {
  const Name* name;
  ScopeStats stats;
};

// Those of the question's threads, with the most time first, and among equals by name.
std::vector<NamedStats> busiest_of(const TableJob& job, NameKind kind) {
  const ThreadFilter& threads = job.question.threads;
  std::vector<NamedStats> rows;
  for (auto& [id, stats] : scope_stats(job.session, job.question.range, kind)) {
    const Name& name = job.session.name(id);
    if (!threads.any() || (name.thread && threads.passes(job.session.thread(*name.thread))))
      rows.push_back({&name, std::move(stats)});
  }
  std::ranges::sort(rows, {}, [](const NamedStats& row) {
    return std::pair<Nanos, std::string_view>(-row.stats.total_ns(), row.name->text);
  });
  return rows;
}

void prepare_for_turns(TableJob& job) {
  job.widen_range();
  for (std::string& caveat : caveats_of_turns(job.session)) job.notices.push_back(std::move(caveat));
}

}  // namespace

void write_stalls(TableJob& job) {
  const std::optional<Name> only = job.named({NameKind::stall});
  job.widen_range();
  if (const std::string reason = why_no_causes(job.session); !reason.empty()) job.notices.push_back(reason);
  job.sink.begin(thread_table_columns("Stalls"));
  for (const auto& [name, stats] : busiest_of(job, NameKind::stall)) {
    if (!only || only->id == name->id) job.add(thread_table_row(job, *name, stats));
  }
}

void write_turns(TableJob& job) {
  const std::string pattern = to_valid_utf8(job.question.name.value_or("turn:*"));
  const auto is_wanted = [&](const Name& name) {
    return name.kind == NameKind::turn && turn_pattern_matches(pattern, name.text);
  };
  // This throws the usual error for a name that the session lacks.
  if (std::ranges::none_of(job.session.names(), is_wanted)) static_cast<void>(job.named({NameKind::turn}));
  prepare_for_turns(job);
  job.sink.begin(thread_table_columns("Turns"));
  for (const auto& [name, stats] : busiest_of(job, NameKind::turn)) {
    if (is_wanted(*name)) job.add(thread_table_row(job, *name, stats));
  }
}

void write_pools(TableJob& job) {
  const std::optional<Name> only = job.named({NameKind::pool});
  prepare_for_turns(job);
  struct Members {
    std::int64_t threads = 0;
    std::int64_t unfinished = 0;
  };
  std::map<std::string, Members> members;
  for (const auto& [id, stats] : scope_stats(job.session, job.question.range, NameKind::turn)) {
    Members& pool = members[pool_of(job.session, job.session.name(id))];
    pool = {pool.threads + 1, pool.unfinished + stats.unfinished};
  }
  // Threads that share a name cannot be counted, or put down to a pool.
  const bool members_are_known = !members.contains("");
  Table header(thread_table_columns("Turns"));
  const std::size_t unfinished_place = header.find_column("unfinished").value();
  header.columns.push_back({"threads", Style::amount, "Threads", true});
  job.sink.begin(std::move(header.columns));
  for (const auto& [name, stats] : busiest_of(job, NameKind::pool)) {
    if (only && only->id != name->id) continue;
    const Members& pool = members[name->text];
    Row row = thread_table_row(job, *name, stats);
    row.at(unfinished_place) = members_are_known ? Cell(pool.unfinished) : Cell();
    row.push_back(members_are_known && pool.threads > 0 ? Cell(pool.threads) : Cell());
    job.add(std::move(row));
  }
}

}  // namespace cs::query
