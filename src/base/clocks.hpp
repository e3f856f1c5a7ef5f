// The kernel's clocks, in nanoseconds.
#pragma once

#include "base/time.hpp"

#include <ctime>

namespace cs {

inline Nanos clock_ns(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return now.tv_sec * second + now.tv_nsec;
}

// A session's axis and the kernel's records lie on this clock.
inline Nanos raw_clock_ns() { return clock_ns(CLOCK_MONOTONIC_RAW); }

// The calling thread's time on a CPU. Work that is rationed by it is not put off for long by one preemption.
inline Nanos cpu_time_of_thread() { return clock_ns(CLOCK_THREAD_CPUTIME_ID); }

}  // namespace cs
