#include "query/durations.hpp"

#include "store/summariser.hpp"

namespace cs::query {
namespace {

std::optional<Nanos> lower(std::optional<Nanos> a, std::optional<Nanos> b) {
  return a && b ? std::min(a, b) : std::max(a, b);
}

std::optional<Nanos> duration_of(const Event& event, Measure measure) {
  return measure == Measure::event_costs ? event.cost_ns : event.step_ns;
}

// Calls `add(NameId, const DurationSummary&)` with parts that add up to the range.
template <typename Add>
void summarise_ends(Session& session, const store::Cover& cover, Measure measure, std::optional<NameId> only,
                    Add add) {
  store::Summariser summariser;
  const auto accumulator = [&](NameId name) -> DurationAccumulator& {
    return summariser[index_of(name) < session.names().size() ? name : session.name(name).id];
  };
  for (const TimeRange end : cover.ends) {
    if (measure == Measure::calls) {
      session.for_each_call(end, [&](const Call& call) {
        if (!only || call.name == *only) accumulator(call.name).add(call);
      });
      continue;
    }
    session.for_each_event(end, Session::Order::oldest_first, [&](const Event& event) {
      if (only && event.type != *only) return true;
      if (const std::optional<Nanos> duration_ns = duration_of(event, measure)) {
        accumulator(event.type).add(Outlier{*duration_ns, event.time_ns, event.thread});
      } else {
        accumulator(event.type).add_unmeasured();
      }
      return true;
    });
  }
  summariser.take_each(add);
}

template <typename Add>
void summarise_all(Session& session, Measure measure, TimeRange range, Add add) {
  const store::Cover cover = session.cover(range);
  for (const store::Bucket bucket : cover.buckets) session.for_each_summary(bucket, measure, add);
  summarise_ends(session, cover, measure, std::nullopt, add);
}

}  // namespace

std::optional<Nanos> ScopeStats::busy_ns() const {
  if (folded.count > 0 && detailed.recursive_ns > 0) return std::nullopt;
  return total_ns() - detailed.recursive_ns;
}

std::optional<double> ScopeStats::mean_ns() const {
  if (count() == 0) return std::nullopt;
  return static_cast<double>(total_ns()) / static_cast<double>(count());
}

std::optional<Nanos> ScopeStats::min_ns() const { return lower(detailed.min(), folded.min_ns); }

std::optional<Nanos> ScopeStats::max_ns() const { return std::max(detailed.max(), folded.max_ns); }

void add_to(Fold& sum, const Fold& fold) {
  sum.count += fold.count;
  sum.total_ns += fold.total_ns;
  sum.self_ns += fold.self_ns;
  sum.min_ns = lower(sum.min_ns, fold.min_ns);
  sum.max_ns = std::max(sum.max_ns, fold.max_ns);
}

TimeRange widen(Session& session, TimeRange range) {
  if (range.empty()) return range;
  // A fold belongs to the range in which it starts, so only those that straddle an edge move it.
  // Those of several probes overlap, so a moved edge may lie in another.
  TimeRange wide = range;
  do {
    range = wide;
    for (const Fold& fold : session.folds({range.from, range.from + 1}))
      wide.from = std::min(wide.from, fold.during.from);
    for (const Fold& fold : session.folds({range.to - 1, range.to}))
      wide.to = std::max(wide.to, fold.during.to);
  } while (wide != range);
  return wide;
}

std::map<NameId, ScopeStats> scope_stats(Session& session, TimeRange range) {
  std::map<NameId, ScopeStats> stats;
  summarise_all(session, Measure::calls, range,
                [&](NameId name, const DurationSummary& part) { stats[name].detailed.merge(part); });
  for (const Fold& fold : session.folds(range)) add_to(stats[fold.name].folded, fold);
  for (const OpenCalls& calls : session.open_calls()) {
    if (calls.start_ns < range.to && range.from <= session.progress().end_ns)
      stats[calls.name].unfinished += calls.count;
  }
  return stats;
}

std::map<NameId, EventTypeStats> event_type_stats(Session& session, TimeRange range) {
  std::map<NameId, EventTypeStats> stats;
  summarise_all(session, Measure::event_costs, range,
                [&](NameId type, const DurationSummary& part) { stats[type].costs.merge(part); });
  summarise_all(session, Measure::event_steps, range,
                [&](NameId type, const DurationSummary& part) { stats[type].steps.merge(part); });
  return stats;
}

DurationSummary durations_in(Session& session, Series series, TimeRange range) {
  DurationSummary sum;
  const store::Cover cover = session.cover(range);
  for (const store::Bucket bucket : cover.buckets) sum.merge(session.durations(bucket, series));
  summarise_ends(session, cover, series.measure, NameId{series.id},
                 [&](NameId, const DurationSummary& part) { sum.merge(part); });
  return sum;
}

void for_each_duration(Session& session, Measure measure, std::optional<NameId> only, TimeRange range,
                       const std::function<void(NameId, const Outlier&)>& visit) {
  if (measure == Measure::calls) {
    session.for_each_call(range, [&](const Call& call) {
      if (!only || call.name == *only) visit(call.name, {call.duration_ns, call.end_ns(), call.thread});
    });
    return;
  }
  session.for_each_event(range, Session::Order::oldest_first, [&](const Event& event) {
    const std::optional<Nanos> duration_ns = duration_of(event, measure);
    if (duration_ns && (!only || event.type == *only))
      visit(event.type, {*duration_ns, event.time_ns, event.thread});
    return true;
  });
}

}  // namespace cs::query
