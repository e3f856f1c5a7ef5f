// SPDX-License-Identifier: MIT
#pragma once

#include "../core/process.hpp"
#include "state.hpp"

#include <sys/syscall.h>

#include <csignal>

namespace cyclescope::timed {

// While it lives, the thread may call the C library, and none of those calls is timed. Signals wait, so that
// no call of a handler is taken for one of them.
class OwnWork {
 public:
  OwnWork() {
    const std::uint64_t all = ~std::uint64_t{0};
    system_call(SYS_rt_sigprocmask, SIG_SETMASK, &all, &mask_, sizeof mask_);
    this_thread.is_in_own_work = true;
    std::atomic_signal_fence(std::memory_order_seq_cst);
    errno_ = errno;
  }
  ~OwnWork() {
    errno = errno_;
    std::atomic_signal_fence(std::memory_order_seq_cst);
    this_thread.is_in_own_work = false;
    system_call(SYS_rt_sigprocmask, SIG_SETMASK, &mask_, nullptr, sizeof mask_);
  }
  OwnWork(const OwnWork&) = delete;
  OwnWork& operator=(const OwnWork&) = delete;

 private:
  std::uint64_t mask_ = 0;
  int errno_ = 0;
};

}  // namespace cyclescope::timed
