// A histogram whose bounds are the same in every session, so that those of many machines add up.
#pragma once

#include "model/summary.hpp"

#include <array>

namespace cs::metrics {

// Two to each doubling, from 256 ns to 69 s. Dashboards and alerts name them, so they never change.
inline constexpr std::size_t bound_count = 57;

// A stored bin leaves out its upper edge, and Prometheus's bucket takes it in. Durations are whole
// nanoseconds, so a bound of 1 ns below an edge makes every count exact.
constexpr Nanos bound_ns(std::size_t place) {
  return ((place % 2 == 0 ? Nanos{256} : Nanos{384}) << place / 2) - 1;
}

// The place of the first bound that takes in the bin, or `bound_count` if none does.
constexpr std::size_t place_of(Histogram::Bin bin) {
  constexpr Histogram::Bin first_beyond = Histogram::bin_of(bound_ns(0) + 1);
  if (bin < first_beyond) return 0;
  return std::min(static_cast<std::size_t>((bin - first_beyond) / (Histogram::bins_per_doubling / 2)) + 1,
                  bound_count);
}

struct Durations {
  // Those above the bound before, up to each bound. The last has those above every bound.
  std::array<std::int64_t, bound_count + 1> counts{};
  Nanos total_ns = 0;
  std::optional<Outlier> worst;

  void add(const DurationSummary& summary);
  void add(const Durations& other);
};

}  // namespace cs::metrics
