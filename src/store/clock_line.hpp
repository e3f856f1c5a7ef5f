#pragma once

#include "base/time.hpp"

namespace cs::store {

// A reading of the clock that timed the calls.
using Ticks = std::int64_t;

__extension__ using Int128 = __int128;

// A straight line from ticks to session time, in fixed point with 32 bits of fraction. It is all integers, so
// the writer's summaries and a reader on any machine get the same nanoseconds.
struct ClockLine {
  static constexpr unsigned fraction_bits = 32;
  static constexpr std::uint64_t one = std::uint64_t{1} << fraction_bits;

  Ticks origin = 0;
  Int128 fixed_ns_at_origin = 0;
  std::uint64_t fixed_ns_per_tick = one;

  [[nodiscard]] constexpr Int128 fixed_ns_at(Ticks ticks) const {
    return fixed_ns_at_origin + Int128{ticks - origin} * static_cast<std::int64_t>(fixed_ns_per_tick);
  }
  [[nodiscard]] constexpr Nanos ns_at(Ticks ticks) const {
    return static_cast<Nanos>(fixed_ns_at(ticks) >> fraction_bits);
  }
  [[nodiscard]] constexpr Nanos ns_in(Ticks length) const {
    return static_cast<Nanos>((Int128{length} * fixed_ns_per_tick + one / 2) >> fraction_bits);
  }
};

}  // namespace cs::store
