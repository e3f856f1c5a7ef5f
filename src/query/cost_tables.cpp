// The tables with a row for each scope or event type.
#include "query/counted_columns.hpp"
#include "query/table_writers.hpp"
#include "store/schema.hpp"

#include <cmath>

namespace cs::query {
namespace {

// The dearest first, and among equals by name.
template <typename Stats, typename Cost>
auto by_cost(const Session& session, const std::map<NameId, Stats>& stats, const std::optional<Name>& only,
             Cost cost) {
  std::vector<std::pair<const Name*, const Stats*>> rows;
  for (const auto& [id, figures] : stats) {
    if (!only || only->id == id) rows.emplace_back(&session.name(id), &figures);
  }
  std::sort(rows.begin(), rows.end(), [&](const auto& a, const auto& b) {
    const Nanos cost_a = cost(*a.second);
    const Nanos cost_b = cost(*b.second);
    return cost_a != cost_b ? cost_a > cost_b : a.first->text < b.first->text;
  });
  return rows;
}

}  // namespace

void write_scopes(TableJob& job) {
  const std::optional<Name> only = job.named({NameKind::scope});
  job.widen_range();
  const std::map<NameId, ScopeStats> stats = scope_stats(job.session, job.question.range);
  const std::optional<double> hz = number_in(job.session.info(store::info_key::clock_hz));
  const bool timed = is_missing(job.session.info(store::info_key::axis));
  const CountedColumns counted(job.session, job.question.formulas, job.question.range);
  std::vector<Column> columns{{"name", Style::text, "Name"},
                              {"count", Style::amount, "Calls"},
                              {"total_ns", Style::duration, "Total"},
                              {"self_ns", Style::duration, "Self"},
                              {"busy_ns", Style::duration},
                              {"mean_ns", Style::duration, "Mean"},
                              {"stddev_ns", Style::duration},
                              {"min_ns", Style::duration},
                              {"p50_ns", Style::duration, "p50"},
                              {"p90_ns", Style::duration},
                              {"p99_ns", Style::duration, "p99"},
                              {"p999_ns", Style::duration, "p99.9"},
                              {"max_ns", Style::duration, "Worst"},
                              {"mean_clock_cycles", Style::amount},
                              {"max_clock_cycles", Style::amount},
                              {"unfinished", Style::amount, "Open", true},
                              {"folded", Style::amount, "Folded", true},
                              {"file", Style::text},
                              {"line", Style::exact}};
  counted.add_columns(columns);
  job.sink.begin(std::move(columns));
  for (const auto& [name, scope] : by_cost(job.session, stats, only, [](const ScopeStats& s) {
         return s.busy_ns().value_or(s.total_ns());
       })) {
    const DurationSummary& detail = scope->detailed;
    const std::optional<double> mean_ns = scope->mean_ns();
    const std::optional<Nanos> max_ns = scope->max_ns();
    Row row{name->text,
            scope->count(),
            scope->total_ns(),
            scope->self_ns(),
            cell(scope->busy_ns()),
            cell(mean_ns),
            cell(detail.stddev()),
            cell(scope->min_ns()),
            cell(detail.percentile(Percentile::p50)),
            cell(detail.percentile(Percentile::p90)),
            cell(detail.percentile(Percentile::p99)),
            cell(detail.percentile(Percentile::p999)),
            cell(max_ns),
            hz && mean_ns ? Cell(*mean_ns * *hz / second) : Cell(),
            hz && max_ns ? cell(std::optional<Number>(std::round(to_seconds(*max_ns) * *hz))) : Cell(),
            scope->unfinished,
            scope->folded.count,
            cell_unless_empty(name->file),
            name->line == 0 ? Cell() : Cell(std::int64_t{name->line})};
    // From total_ns to max_clock_cycles: an axis that is only an order measures nothing.
    if (!timed) std::fill(row.begin() + 2, row.begin() + 15, Cell());
    counted.add_cells(name->id, *scope, row);
    job.add(std::move(row));
  }
}

void write_event_types(TableJob& job) {
  const std::optional<Name> only = job.named({NameKind::event_type});
  const std::map<NameId, EventTypeStats> stats = event_type_stats(job.session, job.question.range);
  job.sink.begin({{"type", Style::text, "Type"},
                  {"count", Style::amount, "Events"},
                  {"mean_cost_ns", Style::duration, "Mean cost"},
                  {"p50_cost_ns", Style::duration, "p50 cost"},
                  {"p99_cost_ns", Style::duration, "p99 cost"},
                  {"max_cost_ns", Style::duration, "Worst cost"},
                  {"total_step_ns", Style::duration, "Total steps"},
                  {"mean_step_ns", Style::duration, "Mean step"},
                  {"p99_step_ns", Style::duration},
                  {"max_step_ns", Style::duration, "Worst step"}});
  for (const auto& [name, type] :
       by_cost(job.session, stats, only, [](const EventTypeStats& s) { return s.steps.total_ns; })) {
    const auto& [costs, steps] = *type;
    job.add({name->text, type->count(), cell(costs.mean()), cell(costs.percentile(Percentile::p50)),
             cell(costs.percentile(Percentile::p99)), cell(costs.max()),
             steps.count == 0 ? Cell() : Cell(steps.total_ns), cell(steps.mean()),
             cell(steps.percentile(Percentile::p99)), cell(steps.max())});
  }
}

}  // namespace cs::query
