#include "store/buckets.hpp"

namespace cs::store {

Cover cover(TimeRange range, Nanos sealed_ns, int first_level) {
  range = range.within({});
  if (range.empty()) return {};
  const TimeRange inner{Bucket::at(range.from + width_of(first_level) - 1, first_level).range().from,
                        Bucket::at(std::min(range.to, sealed_ns), first_level).range().from};
  if (inner.empty()) return {{}, {range}};

  Cover parts;
  for (Nanos time = inner.from; time < inner.to;) {
    Bucket bucket = Bucket::at(time, first_level);
    while (bucket.level + 1 < level_count && bucket.index % fan_out == 0 &&
           bucket.parent().range().to <= inner.to) {
      bucket = bucket.parent();
    }
    parts.buckets.push_back(bucket);
    time = bucket.range().to;
  }
  if (range.from < inner.from) parts.ends.push_back({range.from, inner.from});
  if (inner.to < range.to) parts.ends.push_back({inner.to, range.to});
  return parts;
}

}  // namespace cs::store
