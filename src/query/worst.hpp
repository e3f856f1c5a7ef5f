#pragma once

#include "query/durations.hpp"

namespace cs::query {

struct WorstCall {
  NameId name{};
  Outlier outlier;
  // A folded call has no thread, and ended no later than `outlier` says.
  bool folded = false;

  [[nodiscard]] Nanos start_ns() const { return outlier.end_ns - outlier.duration_ns; }
  bool operator==(const WorstCall&) const = default;
};

// The slowest calls (or event costs) of one name or of all, slowest first. Of folded calls, only the worst of
// each fold is known.
std::vector<WorstCall> worst_calls(Session& session, Measure measure, std::optional<NameId> only,
                                   TimeRange range, std::size_t limit);

}  // namespace cs::query
