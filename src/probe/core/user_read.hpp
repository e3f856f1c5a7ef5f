// SPDX-License-Identifier: MIT
//
// Reading a hardware counter with no system call, where the kernel allows that.
#pragma once

#include <cyclescope/detail/common.hpp>

#include <linux/perf_event.h>

namespace cyclescope::perf {

// What a counter holds at one moment. Only differences mean anything, and they are right across a wrap.
using Reading = cyclescope_reading;

// The kernel's count so far, plus a register that is only `width` bits wide.
constexpr std::uint64_t add_register(std::int64_t offset, std::uint64_t bits, unsigned width) {
  const unsigned unused = (64 - width) % 64;
  return static_cast<std::uint64_t>(offset) +
         static_cast<std::uint64_t>(static_cast<std::int64_t>(bits << unused) >> unused);
}

// Reads a register of the PMU. `index` is 1 less than the index in the event's mapped page.
inline bool read_register(std::uint32_t index, std::uint64_t& bits) noexcept {
#if defined(__x86_64__)
  bits = __builtin_ia32_rdpmc(static_cast<int>(index));
  return true;
#elif defined(__aarch64__)
#define CYCLESCOPE_REGISTER_(n)                                               \
  case n:                                                                     \
    __asm__ volatile("mrs %0, pmevcntr" #n "_el0" : "=r"(bits) : : "memory"); \
    return true;
  // clang-format off
  switch (index) {
    CYCLESCOPE_REGISTER_(0) CYCLESCOPE_REGISTER_(1) CYCLESCOPE_REGISTER_(2) CYCLESCOPE_REGISTER_(3)
    CYCLESCOPE_REGISTER_(4) CYCLESCOPE_REGISTER_(5) CYCLESCOPE_REGISTER_(6) CYCLESCOPE_REGISTER_(7)
    case 31: __asm__ volatile("mrs %0, pmccntr_el0" : "=r"(bits) : : "memory"); return true;
    default: return false;
  }
    // clang-format on
#undef CYCLESCOPE_REGISTER_
#else
  static_cast<void>(index);
  static_cast<void>(bits);
  return false;
#endif
}

// Only the thread that is counted may call this. It fails for a counter that has ever had to share its
// register, since only the kernel then knows its times exactly.
inline bool read_in_user_space(const volatile perf_event_mmap_page& page, Reading& reading) noexcept {
  std::uint32_t sequence = 0;
  do {
    sequence = page.lock;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    const std::uint32_t index = page.index;
    std::uint64_t bits = 0;
    std::uint64_t enabled_ns = page.time_enabled;
    if (page.cap_user_rdpmc == 0 || index == 0 || enabled_ns != page.time_running ||
        !read_register(index - 1, bits))
      return false;
    if (page.cap_user_time != 0) {
      std::uint64_t ticks = cyclescope_read_cycle_clock();
      if (page.cap_user_time_short != 0)
        ticks = page.time_cycles + ((ticks - page.time_cycles) & page.time_mask);
      const unsigned shift = page.time_shift;
      enabled_ns += page.time_offset + (ticks >> shift) * page.time_mult +
                    ((ticks & ((1ULL << shift) - 1)) * page.time_mult >> shift);
    }
    reading = {add_register(page.offset, bits, page.pmc_width), enabled_ns, enabled_ns};
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
  } while (page.lock != sequence);
  return true;
}

}  // namespace cyclescope::perf
