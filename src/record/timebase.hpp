// Keeps the probe's clock on the session's time axis, which is CLOCK_MONOTONIC_RAW from the session's start.
#pragma once

#include "store/clock_line.hpp"

#include <cyclescope/detail/common.hpp>

#include <deque>
#include <functional>
#include <optional>

namespace cs::record {

using cyclescope::detail::Clock;
using store::Ticks;

// Both clocks at one moment.
struct ClockPair {
  std::uint64_t raw_ticks = 0;
  Nanos clock_ns = 0;
};

ClockPair read_clocks(Clock clock);

class Timebase {
 public:
  // The session starts at `start`. The further back `earlier` is, the better the first estimate of the rate.
  Timebase(Clock clock, ClockPair earlier, ClockPair start);

  [[nodiscard]] Clock clock() const { return clock_; }
  [[nodiscard]] Nanos origin_ns() const { return origin_ns_; }
  [[nodiscard]] const store::ClockLine& line() const { return line_; }
  [[nodiscard]] double ticks_per_second() const { return static_cast<double>(second / ns_per_tick_); }

  // Ticks are raw readings of the probe's clock, with its jumps taken out.
  [[nodiscard]] Ticks ticks_of(std::uint64_t raw) const { return static_cast<Ticks>(raw + offset_); }
  [[nodiscard]] Ticks ticks_now() const { return ticks_of(cyclescope::detail::read(clock_)); }

  // Like `ticks_of`, for a reading that may be from before a jump, such as the start of a long call.
  [[nodiscard]] Ticks past_ticks_of(std::uint64_t raw) const;

  // Goes over to the monotonic clock, on the same axis. No earlier reading has a meaning after this.
  void change_to_monotonic(Nanos clock_ns);
  [[nodiscard]] std::optional<Ticks> changed_at() const { return changed_at_; }

  // Returns true if the probe's clock has jumped, as it can at a suspend. The jump is then taken out.
  bool observe(ClockPair now);

  // Changes the slope of the line from now on, so that it makes up its error within a second or so, with no
  // jump.
  const store::ClockLine& steer();

 private:
  void set_rate(long double ns_per_tick);

  // The readings between two jumps.
  struct Epoch {
    std::uint64_t first = 0;
    std::uint64_t last = 0;
    std::uint64_t offset = 0;
  };

  Clock clock_;
  Nanos origin_ns_;
  std::uint64_t offset_ = 0;
  std::uint64_t epoch_start_ = 0;
  std::deque<Epoch> earlier_epochs_;  // the latest first
  ClockPair baseline_;
  ClockPair latest_;
  long double ns_per_tick_ = 1;
  store::ClockLine line_;
  std::optional<Ticks> changed_at_;
};

}  // namespace cs::record
