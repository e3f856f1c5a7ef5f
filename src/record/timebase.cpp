#include "record/timebase.hpp"

#include <cmath>
#include <utility>

namespace cs::record {
namespace {

long double rate_between(ClockPair from, ClockPair to) {
  return static_cast<long double>(to.clock_ns - from.clock_ns) /
         static_cast<long double>(to.raw_ticks - from.raw_ticks);
}

}  // namespace

// An interrupt may come between the readings of the two clocks, so of a few tries, the one that took least
// time is kept.
ClockPair read_clocks(Clock clock) {
  if (clock == Clock::monotonic) {
    const std::uint64_t now = cyclescope::detail::monotonic_ns();
    return {now, static_cast<Nanos>(now)};
  }
  ClockPair best;
  std::uint64_t tightest = UINT64_MAX;
  for (int attempt = 0; attempt < 4; ++attempt) {
    const std::uint64_t before = cyclescope_read_cycle_clock();
    const std::uint64_t ns = cyclescope::detail::monotonic_ns();
    const std::uint64_t width = cyclescope_read_cycle_clock() - before;
    if (width >= tightest) continue;
    tightest = width;
    best = {before + width / 2, static_cast<Nanos>(ns)};
  }
  return best;
}

Timebase::Timebase(Clock clock, ClockPair earlier, ClockPair start)
    : clock_(clock),
      origin_ns_(start.clock_ns),
      baseline_(earlier),
      latest_(start),
      ns_per_tick_(rate_between(earlier, start)) {
  line_.origin = ticks_of(start.raw_ticks);
  set_rate(ns_per_tick_);
}

void Timebase::change_to_monotonic(Nanos clock_ns) {
  const auto pair_at = [](Nanos ns) { return ClockPair{static_cast<std::uint64_t>(ns), ns}; };
  *this = Timebase(Clock::monotonic, pair_at(origin_ns_ - 1), pair_at(origin_ns_));
  changed_at_ = clock_ns;
}

void Timebase::set_rate(long double ns_per_tick) {
  line_.fixed_ns_per_tick = static_cast<std::uint64_t>(std::llround(ns_per_tick * store::ClockLine::one));
}

bool Timebase::observe(ClockPair now) {
  const Nanos error_ns = now.clock_ns - origin_ns_ - line_.ns_at(ticks_of(now.raw_ticks));
  const Nanos tolerance_ns = millisecond + (now.clock_ns - latest_.clock_ns) / 500;
  const ClockPair before = std::exchange(latest_, now);
  if (std::abs(error_ns) <= tolerance_ns) return false;
  const auto unseen =
      static_cast<std::uint64_t>(static_cast<long double>(now.clock_ns - before.clock_ns) / ns_per_tick_);
  earlier_epochs_.push_front({epoch_start_, before.raw_ticks + unseen, offset_});
  constexpr std::size_t max_epochs = 16;
  if (earlier_epochs_.size() > max_epochs) earlier_epochs_.pop_back();
  epoch_start_ = now.raw_ticks - std::min(unseen, now.raw_ticks);
  offset_ += static_cast<std::uint64_t>(std::llround(static_cast<long double>(error_ns) / ns_per_tick_));
  baseline_ = now;
  return true;
}

Ticks Timebase::past_ticks_of(std::uint64_t raw) const {
  if (earlier_epochs_.empty() ||
      (raw >= epoch_start_ && raw <= latest_.raw_ticks + static_cast<std::uint64_t>(ticks_per_second())))
    return ticks_of(raw);
  for (const Epoch& epoch : earlier_epochs_) {
    if (raw >= epoch.first && raw <= epoch.last) return static_cast<Ticks>(raw + epoch.offset);
  }
  return ticks_of(raw);
}

const store::ClockLine& Timebase::steer() {
  if (clock_ == Clock::monotonic) return line_;
  if (latest_.clock_ns - baseline_.clock_ns > 50 * millisecond)
    ns_per_tick_ = rate_between(baseline_, latest_);
  const Ticks now = ticks_of(latest_.raw_ticks);
  const Nanos error_ns = latest_.clock_ns - origin_ns_ - line_.ns_at(now);
  line_.fixed_ns_at_origin = line_.fixed_ns_at(now);
  line_.origin = now;
  constexpr long double strongest = 1e-4L;
  set_rate(ns_per_tick_ *
           (1 + std::clamp(static_cast<long double>(error_ns) / second, -strongest, strongest)));
  return line_;
}

}  // namespace cs::record
