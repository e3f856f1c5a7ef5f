// One figure for each counter and formula over a range.
#pragma once

#include "query/timeline.hpp"

namespace cs::query {

using Readings = std::map<CounterId, ValuePoint>;

// With `latest`, a gauge gives its last value in place of its mean.
Readings read_counters(Session& session, TimeRange range, bool latest);

// A session with no times has no rates. There, this turns a count's rates back into what each dispatch or
// report counted.
void undo_rate(Session& session, CounterId id, std::span<ValuePoint> points);

}  // namespace cs::query
