// Shares out time so that no moment is given twice.
#pragma once

#include "base/time.hpp"

#include <map>

namespace cs::query {

class ClaimedTime {
 public:
  // Calls `visit(TimeRange)` for each part of the range that was still free, in order.
  template <typename Visit>
  void claim(TimeRange range, Visit visit) {
    if (range.empty()) return;
    TimeRange joined = range;
    Nanos free_from_ns = range.from;
    for (auto taken = from_by_end_.lower_bound(range.from);
         taken != from_by_end_.end() && taken->second <= range.to; taken = from_by_end_.erase(taken)) {
      if (free_from_ns < taken->second) visit(TimeRange{free_from_ns, taken->second});
      free_from_ns = taken->first;
      joined = {std::min(joined.from, taken->second), std::max(joined.to, taken->first)};
    }
    if (free_from_ns < range.to) visit(TimeRange{free_from_ns, range.to});
    from_by_end_.emplace(joined.to, joined.from);
  }

  // For a caller that will claim nothing after that time.
  void forget_after(Nanos time_ns) {
    while (!from_by_end_.empty() && from_by_end_.rbegin()->second > time_ns)
      from_by_end_.erase(std::prev(from_by_end_.end()));
  }

 private:
  std::map<Nanos, Nanos> from_by_end_;
};

}  // namespace cs::query
