#pragma once

#include "base/time.hpp"

#include <ctime>

namespace cs {

// The calling thread's time on a CPU. Work that is rationed by it is not put off for long by one preemption.
inline Nanos cpu_time_of_thread() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * second + time.tv_nsec;
}

}  // namespace cs
