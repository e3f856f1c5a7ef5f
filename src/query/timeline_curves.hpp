// All the curves that one view of the timeline draws, read together so that they agree.
#pragma once

#include "query/subject.hpp"
#include "query/timeline.hpp"

#include <set>

namespace cs::query {

struct TimelineRequest {
  View view;
  std::optional<Subject> timed;  // the scope, event type or stall whose durations are wanted
  std::set<CounterId> counters;
  std::set<CounterId> by_instance{};
};

// What one thread or CPU counted of a counter.
struct InstanceCurve {
  static constexpr std::size_t most = 64;
  std::string label;
  Curve<ValuePoint> curve;
};

struct TimelineCurves {
  TimeRange range{0, 0};
  // A column with few calls has the percentiles of a wider one around it, unless all its calls are faster.
  Curve<DurationPoint> durations;
  std::map<CounterId, Curve<ValuePoint>> values;
  std::map<CounterId, std::vector<InstanceCurve>> instances;  // the busiest of those with samples in view
  Curve<EventPoint> events;
  bool coarse = false;  // a greater effort would give narrower columns
};

TimelineCurves read_timeline(Session& session, Timelines& timelines, const TimelineRequest& request);
// Reads only the subject's durations or values, which are enough to draw the shape of a whole session.
TimelineCurves read_overview(Timelines& timelines, const std::optional<Subject>& subject, const View& view);

}  // namespace cs::query
