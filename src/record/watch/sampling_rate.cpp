#include "record/watch/sampling_rate.hpp"

namespace cs::record {
namespace {

// Each change of the period interrupts the thread too, so it goes up in few steps.
Nanos period_up_to(Nanos wanted_ns) {
  constexpr Nanos longest_ns = 64 * millisecond;
  Nanos period_ns = shortest_sample_period_ns;
  while (4 * period_ns <= std::min(wanted_ns, longest_ns)) period_ns *= 4;
  return period_ns;
}

}  // namespace

Nanos period_when_late(Nanos age_ns) { return period_up_to(age_ns / 8); }

bool Progressing::is_late() const { return typical_ns && age_ns >= late_from(*typical_ns); }

std::optional<Nanos> Progressing::sample_period() const {
  // It may be a loop of short steps that never waits, so the rate falls quickly.
  if (!typical_ns) return age_ns >= millisecond / 2 ? std::optional(period_up_to(age_ns / 2)) : std::nullopt;
  if (is_late()) return period_when_late(age_ns - late_from(*typical_ns));
  // A long call loses under 1% to a few samples, and without them its excess could not be told from its
  // usual work.
  if (*typical_ns >= 4 * millisecond) return std::max(2 * millisecond, period_up_to(*typical_ns / 8));
  return std::nullopt;
}

}  // namespace cs::record
