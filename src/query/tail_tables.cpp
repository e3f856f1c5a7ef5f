// The tables about the distribution of one name's durations, and its slow end.

#include "query/tail_tables.hpp"

#include "query/caveats.hpp"
#include "query/table_writers.hpp"

#include <cmath>
#include <set>

namespace cs::query {
namespace {

// Durations are whole nanoseconds, so the edges are too.
Nanos edge_at(Histogram::Bin bin) {
  return static_cast<Nanos>(std::ceil(std::min(Histogram::low_edge(bin), static_cast<double>(end_of_time))));
}

std::optional<Name> any_named(const TableJob& job) {
  if (!job.question.tags.empty()) return job.named({NameKind::scope});
  return job.named({NameKind::scope, NameKind::event_type, NameKind::stall, NameKind::turn, NameKind::pool});
}

}  // namespace

Table histogram_table(const Histogram& histogram, Histogram::Bin bins_per_row) {
  std::map<Histogram::Bin, std::int64_t> counts;
  for (const Histogram::Entry& entry : histogram.entries())
    counts[entry.bin / bins_per_row * bins_per_row] += entry.count;
  Table table({{"low_ns", Style::duration, "From"},
               {"high_ns", Style::duration, "Below"},
               {"count", Style::amount, "Count"}});
  for (const auto& [bin, count] : counts) table.add({edge_at(bin), edge_at(bin + bins_per_row), count});
  return table;
}

void write_histogram(TableJob& job) {
  const std::optional<Name> name = any_named(job);
  if (!name) throw Error("the histogram needs a scope, an event type, a stall or turns; give it with --name");
  DurationSummary summary;
  if (job.question.tags.empty()) {
    job.widen_range();
    job.note_folded(name->id, "the histogram leaves them out");
    summary =
        durations_in(job.session, Series::of(store::measure_of(name->kind), name->id), job.question.range);
  } else {
    job.prepare_to_decode(name->id, true);
    summary = durations_where(job.session, name->id, job.question.range, job.question.filter());
  }
  Table table =
      histogram_table(summary.histogram, job.question.for_people ? Histogram::bins_per_doubling / 4 : 1);
  if (job.question.for_people) {
    constexpr double longest_bar = 40;
    const auto height = [](const Row& row) { return std::log1p(number_in(row[2]).value_or(0)); };
    double highest = 0;
    for (const Row& row : table.rows) highest = std::max(highest, height(row));
    table.columns.push_back({"bar", Style::text, "Log scale"});
    for (Row& row : table.rows)
      row.emplace_back(std::string(
          static_cast<std::size_t>(std::ceil(longest_bar * height(row) / std::max(highest, 0.1))), '#'));
  }
  job.sink.begin(table.columns);
  for (Row& row : table.rows) job.add(std::move(row));
}

Table worst_table(const Session& session, std::span<const Explanation> calls) {
  Table table({{"name", Style::text, "Name"},
               {"start_ns", Style::time, "Start"},
               {"duration_ns", Style::duration},
               {"thread", Style::exact, "Thread"},
               {"on_cpu_ns", Style::duration},
               {"preempted_ns", Style::duration},
               {"blocked_ns", Style::duration},
               {"page_faults", Style::amount},
               {"cause", Style::text},
               {"where", Style::text},
               {"pid", Style::exact},
               {"thread_name", Style::text, "Thread name"},
               {"migrations", Style::amount},
               {"why_unknown", Style::text},
               {"explanation", Style::text, "Duration and cause"},
               {"tags", Style::text, "Tags", true}});
  for (const Explanation& explained : calls) {
    const WorstCall& call = explained.call;
    const Breakdown& breakdown = explained.breakdown;
    const Name& name = session.name(call.name);
    const Thread* thread = call.folded ? nullptr : &session.thread(call.outlier.thread);
    table.add({name.text, thread != nullptr ? Cell(call.start_ns()) : Cell(), call.outlier.duration_ns,
               thread != nullptr ? Cell(thread->tid) : Cell(), cell(breakdown.on_cpu_ns),
               cell(breakdown.preempted_ns), cell(breakdown.blocked_ns), cell(breakdown.page_faults),
               cause_names.at(index_of(explained.cause)),
               explained.where ? Cell(session.name(*explained.where).text) : Cell(),
               thread != nullptr ? Cell(thread->pid) : Cell(),
               thread != nullptr ? cell_unless_empty(thread->name) : Cell(), cell(breakdown.migrations),
               cell_unless_empty(breakdown.why_unknown), explained.line, json_cell(explained.tags)});
  }
  return table;
}

void write_worst(TableJob& job) {
  const std::optional<Name> only = any_named(job);
  const std::optional<NameId> id = only ? std::optional(only->id) : std::nullopt;
  const auto is_scope = [](const Name& name) { return name.kind == NameKind::scope; };
  // A program with no scopes still has its stalls.
  const bool has_scopes = std::any_of(job.session.names().begin(), job.session.names().end(), is_scope);
  const Measure measure = only         ? store::measure_of(only->kind)
                          : has_scopes ? Measure::calls
                                       : Measure::stalls;
  const std::size_t limit = job.question.limit.value_or(job.question.for_people ? 20 : 100);
  const bool by_tag = !job.question.tags.empty();
  if (by_tag) {
    job.prepare_to_decode(id, false);
  } else {
    job.widen_range();
    job.note_folded(id, "only the worst of each fold is listed, with no start or thread");
    job.note_thinning();
  }

  tell_hung_scopes(hung_scopes(job.session, job.question.range), job.notices);
  Explainer explainer(job.session);
  std::vector<Explanation> calls;
  std::set<std::string> reasons;
  for (const WorstCall& call :
       by_tag ? worst_calls_where(job.session, id, job.question.range, job.question.filter(), limit)
              : worst_calls(job.session, measure, id, job.question.range, limit)) {
    calls.push_back(explainer.explain(call));
    calls.back().inside = {};
    if (const std::string& reason = calls.back().breakdown.why_unknown;
        !reason.empty() && reasons.insert(reason).second)
      job.notices.push_back("a cause is unknown because " + reason);
  }
  if (id && measure == Measure::calls && job.question.for_people && !by_tag) {
    if (const Tail tail = explainer.tail(*id, job.question.range, 5'000'000); tail.examined > 0)
      job.notices.push_back("of the calls above p99: " + describe(tail));
  }
  worst_table(job.session, calls).write_to(job.sink);
}

void write_causes(TableJob& job) {
  const std::optional<Name> only = job.named({NameKind::scope});
  job.widen_range();
  job.note_thinning();
  if (const std::string reason = why_no_causes(job.session); !reason.empty()) job.notices.push_back(reason);
  job.sink.begin({{"name", Style::text, "Name"},
                  {"cause", Style::text, "Cause"},
                  {"share", Style::share, "Share"},
                  {"count", Style::amount, "Calls"},
                  {"examined", Style::amount, "Examined"},
                  {"above_p99", Style::amount, "Above p99"}});
  Explainer explainer(job.session);
  const std::map<NameId, ScopeStats> scopes = scope_stats(job.session, job.question.range);
  for (const auto& [id, stats] : scopes) {
    if (only && only->id != id) continue;
    const Tail tail = explainer.tail(id, job.question.range, 100'000'000 / (only ? 1 : std::ssize(scopes)));
    for (std::size_t cause = 0; cause < cause_names.size(); ++cause) {
      const std::int64_t count = tail.by_cause.at(cause);
      if (count > 0)
        job.add({job.session.name(id).text, cause_names.at(cause),
                 static_cast<double>(count) / static_cast<double>(tail.examined), count, tail.examined,
                 tail.calls});
    }
  }
}

}  // namespace cs::query
