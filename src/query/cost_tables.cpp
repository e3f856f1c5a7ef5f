// The tables with a row for each scope, event type or counter.
#include "query/counter_stats.hpp"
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

struct AcrossInstances {
  std::int64_t count = 0;
  Number sum = 0;
  std::optional<Number> min;
  std::optional<Number> max;
};

AcrossInstances across_instances(Session& session, const Counter& whole, TimeRange range) {
  AcrossInstances all;
  for (const CounterId id : instances_of(session, whole.id)) {
    const SampleSummary samples = samples_in(session, id, range);
    const std::optional<Number> value =
        whole.kind == CounterKind::count ? total_of(whole, samples) : samples.mean();
    if (!value) continue;
    ++all.count;
    all.sum += *value;
    all.min = std::min(all.min.value_or(*value), *value);
    all.max = std::max(all.max.value_or(*value), *value);
  }
  return all;
}

}  // namespace

void write_scopes(TableJob& job) {
  const std::optional<Name> only = job.named({NameKind::scope});
  job.widen_range();
  const std::map<NameId, ScopeStats> stats = scope_stats(job.session, job.question.range);
  const std::optional<double> hz = number_in(job.session.info(store::info_key::clock_hz));
  job.sink.begin({{"name", Style::text, "Name"},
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
                  {"line", Style::exact}});
  for (const auto& [name, scope] : by_cost(job.session, stats, only, [](const ScopeStats& s) {
         return s.busy_ns().value_or(s.total_ns());
       })) {
    const DurationSummary& detail = scope->detailed;
    const std::optional<double> mean_ns = scope->mean_ns();
    const std::optional<Nanos> max_ns = scope->max_ns();
    job.add({name->text, scope->count(), scope->total_ns(), scope->self_ns(), cell(scope->busy_ns()),
             cell(mean_ns), cell(detail.stddev()), cell(scope->min_ns()),
             cell(detail.percentile(Percentile::p50)), cell(detail.percentile(Percentile::p90)),
             cell(detail.percentile(Percentile::p99)), cell(detail.percentile(Percentile::p999)),
             cell(max_ns), hz && mean_ns ? Cell(*mean_ns * *hz / second) : Cell(),
             hz && max_ns ? cell(std::optional<Number>(std::round(to_seconds(*max_ns) * *hz))) : Cell(),
             scope->unfinished, scope->folded.count, cell_unless_empty(name->file),
             name->line == 0 ? Cell() : Cell(std::int64_t{name->line})});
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

void write_counters(TableJob& job) {
  const std::optional<CounterId> only = job.named_counter();
  job.sink.begin({{"name", Style::text, "Name"},
                  {"kind", Style::text},
                  {"unit", Style::text},
                  {"samples", Style::amount, "Samples"},
                  {"total", Style::row_unit, "Total"},
                  {"mean", Style::row_unit, "Mean"},
                  {"min", Style::row_unit, "Min"},
                  {"max", Style::row_unit, "Max"},
                  {"coverage", Style::share, "Coverage"},
                  {"status", Style::text, "Status"},
                  {"instances", Style::amount, "Instances", true},
                  {"instance_avr", Style::row_unit, "Inst. mean", true},
                  {"instance_min", Style::row_unit, "Inst. min", true},
                  {"instance_max", Style::row_unit, "Inst. max", true},
                  {"note", Style::text, "Note", true}});
  for (const Counter& counter : job.session.counters()) {
    if (counter.whole || (only && counter.id != *only)) continue;
    const SampleSummary samples = samples_in(job.session, counter.id, job.question.range);
    const auto if_any = [&](Number value) {
      return samples.count == 0 ? Cell() : cell(std::optional(value));
    };
    const AcrossInstances instances = across_instances(job.session, counter, job.question.range);
    job.add({counter.name, std::string(store::counter_kinds.at(index_of(counter.kind))),
             cell_unless_empty(counter.unit), samples.count, cell(total_of(counter, samples)),
             cell(samples.mean()), if_any(samples.min), if_any(samples.max), cell(samples.coverage()),
             status_of(counter, samples), instances.count == 0 ? Cell() : Cell(instances.count),
             instances.count == 0 ? Cell()
                                  : cell(std::optional(instances.sum / static_cast<Number>(instances.count))),
             cell(instances.min), cell(instances.max), cell_unless_empty(counter.note)});
  }
}

}  // namespace cs::query
