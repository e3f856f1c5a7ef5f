// How often to sample a running thread. A sample costs it about ten microseconds, which would be an outlier
// of our own making in a short call.
#pragma once

#include "base/time.hpp"

#include <optional>

namespace cs::record {

inline constexpr Nanos shortest_sample_period_ns = 250 * microsecond;

// The age from which a call or a turn is late for its kind.
constexpr Nanos late_from(Nanos typical_ns) { return typical_ns + typical_ns / 4 + 200 * microsecond; }

// A call or a turn that is in progress.
struct Progressing {
  Nanos age_ns = 0;
  std::optional<Nanos> typical_ns;  // empty until one of its kind has ended

  [[nodiscard]] bool is_late() const;
  // Empty if the thread should be left alone.
  [[nodiscard]] std::optional<Nanos> sample_period() const;
};

// For a thread that has been keeping another waiting for `age_ns`, or has been late for that long.
Nanos period_when_late(Nanos age_ns);

}  // namespace cs::record
