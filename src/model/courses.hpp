// Where a span's work was done.
#pragma once

#include "model/summary.hpp"

#include <vector>

namespace cs {

// A time in which one thread worked for a span.
struct Stretch {
  ThreadId thread{};
  TimeRange during;
  bool operator==(const Stretch&) const = default;
};

// What is known of a span's call besides its two ends. One that was never entered, and ended where it began,
// has none.
struct Course {
  static constexpr std::size_t max_stretches = 4096;

  NameId name{};
  Outlier call;
  std::optional<ThreadId> first_thread{};
  std::vector<Stretch> stretches{};  // within the call, in order of start; they may overlap
  bool is_lost = false;              // some stretches may not have been recorded, so it has none

  [[nodiscard]] TimeRange during() const { return {call.end_ns - call.duration_ns, call.end_ns}; }
  bool operator==(const Course&) const = default;
};

}  // namespace cs
