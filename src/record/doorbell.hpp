// A timed wait for one thread that wakes often.
#pragma once

#include "base/time.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <mutex>

namespace cs::record {

// It is used like a condition variable, but saves the second system call and the two clock reads that a
// condition variable takes for each timed wait.
class Doorbell {
 public:
  void wait_for(std::unique_lock<std::mutex>& lock, std::chrono::nanoseconds patience) {
    const std::uint32_t heard = rings_;
    const timespec timeout{patience.count() / second, patience.count() % second};
    lock.unlock();
    syscall(SYS_futex, &rings_, FUTEX_WAIT_PRIVATE, heard, &timeout);
    lock.lock();
  }

  void notify_one() {
    ++rings_;
    syscall(SYS_futex, &rings_, FUTEX_WAKE_PRIVATE, 1);
  }

 private:
  std::atomic<std::uint32_t> rings_ = 0;
};

}  // namespace cs::record
