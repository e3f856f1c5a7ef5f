// CLOCK_MONOTONIC_RAW, on which a session's axis and the kernel's records lie.
#pragma once

#include "base/time.hpp"

#include <ctime>

namespace cs {

inline Nanos raw_clock_ns() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_RAW, &now);
  return now.tv_sec * second + now.tv_nsec;
}

}  // namespace cs
