#include "query/readings.hpp"

#include "query/axis.hpp"

namespace cs::query {
namespace {

// Where the range lies between two samples, a count's next one covers it, and a gauge's last one still
// stands.
SampleSummary samples_for(Session& session, const Counter& counter, TimeRange range, bool latest) {
  const bool counts = counter.kind != CounterKind::gauge;
  SampleSummary samples = latest && !counts ? SampleSummary() : samples_in(session, counter.id, range);
  if (samples.count + samples.missing > 0) return samples;
  using Order = Session::Order;
  session.for_each_sample(counter.id, counts ? TimeRange{range.to, end_of_time} : TimeRange{0, range.to},
                          counts ? Order::oldest_first : Order::newest_first, [&](const Sample& sample) {
                            if (sample.time_ns - sample.interval_ns < range.to) samples.add(sample);
                            return false;
                          });
  return samples;
}

}  // namespace

void undo_rate(Session& session, CounterId id, std::span<ValuePoint> points) {
  const Axis axis = Axis::of(session);
  if (axis.is_time() || is_formula(id) || session.counter(id).kind != CounterKind::count) return;
  for (ValuePoint& point : points) {
    if (point.mean) *point.mean *= to_seconds(axis.spacing_ns());
    point.min *= to_seconds(axis.spacing_ns());
    point.max *= to_seconds(axis.spacing_ns());
  }
}

Readings read_counters(Session& session, TimeRange range, bool latest) {
  Readings readings;
  range = session.thinned().empty() ? range : widen(session, range);
  for (const Counter& counter : session.counters()) {
    if (!counter.is_listed()) continue;
    ValuePoint& reading = readings[counter.id] =
        point_of(counter, samples_for(session, counter, range, latest), range);
    undo_rate(session, counter.id, {&reading, 1});
  }
  const Formulas formulas(session);
  for (const Counter& formula : formulas.counters()) {
    FormulaValue value = formulas.over(formula, range);
    if (!value.value)
      value = formulas.evaluate(
          formula, [&](CounterId id) { return samples_for(session, session.counter(id), range, latest); });
    readings[formula.id] = point_of(value, range);
  }
  return readings;
}

}  // namespace cs::query
