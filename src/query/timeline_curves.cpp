#include "query/timeline_curves.hpp"

#include "query/readings.hpp"

namespace cs::query {
namespace {

Curve<ValuePoint> read_values(Session& session, Timelines& timelines, CounterId id, const View& view) {
  Curve<ValuePoint> curve = timelines.values(id, view);
  undo_rate(session, id, curve.points);
  return curve;
}

std::vector<InstanceCurve> read_instances(Session& session, Timelines& timelines, CounterId whole,
                                          View view) {
  view.columns /= 3;
  const TimeRange around{std::max<Nanos>(view.range.from - second, 0), view.range.to + second};
  std::vector<std::pair<Number, CounterId>> busiest;
  for (const CounterId id : instances_of(session, whole)) {
    if (const SampleSummary samples = samples_in(session, id, around); samples.count > 0)
      busiest.emplace_back(-samples.sum, id);
  }
  std::sort(busiest.begin(), busiest.end());
  std::map<CounterId, InstanceCurve> in_order;
  for (const auto& [sum, id] : std::span(busiest).first(std::min(busiest.size(), InstanceCurve::most)))
    in_order[id] = {session.counter(id).instance, read_values(session, timelines, id, view)};
  std::vector<InstanceCurve> curves;
  curves.reserve(in_order.size());
  for (auto& [id, curve] : in_order) curves.push_back(std::move(curve));
  return curves;
}

// The p99 of a few calls is only their worst, so columns borrow the percentiles of wider ones. A quiet column
// keeps its own, which cannot lie above its worst.
Curve<DurationPoint> read_durations(Timelines& timelines, Series series, const View& view) {
  constexpr std::int64_t calls_for_a_p99 = 300;
  constexpr std::int64_t fewest_columns = 24;
  Curve<DurationPoint> curve = timelines.durations(series, view);
  std::int64_t calls = 0;
  for (const DurationPoint& point : curve.points) calls += point.count;
  if (calls / calls_for_a_p99 >= view.columns) return curve;

  const auto columns = static_cast<int>(std::max(calls / calls_for_a_p99, fewest_columns));
  const Curve<DurationPoint> wider =
      timelines.durations(series, {view.range, std::min(columns, view.columns), view.effort});
  curve.coarse |= wider.coarse;
  for (auto around = wider.points.begin(); DurationPoint & point : curve.points) {
    while (around != wider.points.end() && around->during.to < point.during.to) ++around;
    if (around == wider.points.end() || around->during.from > point.during.from || !point.p99_ns) continue;
    if (around->p99_ns <= point.worst.duration_ns) point.p99_ns = around->p99_ns;
    if (around->p50_ns <= point.p99_ns) point.p50_ns = around->p50_ns;
  }
  return curve;
}

}  // namespace

TimelineCurves read_timeline(Session& session, Timelines& timelines, const TimelineRequest& request) {
  TimelineCurves data{request.view.range};
  if (request.timed) data.durations = read_durations(timelines, request.timed->series(), request.view);
  data.events = timelines.events(request.view);
  data.coarse = data.durations.coarse || data.events.coarse;
  for (const CounterId counter : request.counters)
    data.coarse |= (data.values[counter] = read_values(session, timelines, counter, request.view)).coarse;
  for (const CounterId counter : request.by_instance)
    data.instances[counter] = read_instances(session, timelines, counter, request.view);
  return data;
}

TimelineCurves read_overview(Timelines& timelines, const std::optional<Subject>& subject, const View& view) {
  TimelineCurves data;
  if (!subject) return data;
  if (subject->is_timed()) {
    data.durations = timelines.durations(subject->series(), view);
  } else {
    data.values[subject->counter_id()] = timelines.values(subject->counter_id(), view);
  }
  return data;
}

}  // namespace cs::query
