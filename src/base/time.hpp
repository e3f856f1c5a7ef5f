#pragma once

#include <algorithm>
#include <cstdint>

namespace cs {

// A duration, or a time counted from the start of the session.
using Nanos = std::int64_t;

inline constexpr Nanos microsecond = 1'000;
inline constexpr Nanos millisecond = 1'000'000;
inline constexpr Nanos second = 1'000'000'000;

// Later than anything in a session: about 18 years.
inline constexpr Nanos end_of_time = Nanos{1} << 59;

constexpr double to_seconds(Nanos time) { return static_cast<double>(time) / second; }

// Includes `from`, and leaves out `to`.
struct TimeRange {
  Nanos from = 0;
  Nanos to = end_of_time;

  [[nodiscard]] constexpr Nanos length() const { return to - from; }
  [[nodiscard]] constexpr bool empty() const { return to <= from; }
  [[nodiscard]] constexpr bool contains(Nanos time) const { return from <= time && time < to; }
  [[nodiscard]] constexpr TimeRange within(TimeRange other) const {
    return {std::max(from, other.from), std::min(to, other.to)};
  }
  bool operator==(const TimeRange&) const = default;
};

}  // namespace cs
