// SPDX-License-Identifier: MIT
//
// Reading a hardware counter with no system call, where the kernel allows that.
#pragma once

#include <cyclescope/detail/common.hpp>

#include <linux/perf_event.h>

#include <cstddef>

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

// The cycle clock as the page's times need it. Where that clock is narrower than 64 bits, Linux 5.9 and later
// give its full value and its mask. They are read by their places, since earlier headers do not name them.
inline std::uint64_t full_ticks(const volatile perf_event_mmap_page& page, std::uint64_t ticks) noexcept {
  constexpr std::uint64_t clock_is_short = 1U << 5U;
  if ((page.capabilities & clock_is_short) == 0) return ticks;
  static_assert(offsetof(perf_event_mmap_page, time_zero) == 8 * sizeof(std::uint64_t));
  const auto* words = reinterpret_cast<const volatile std::uint64_t*>(&page);
  const std::uint64_t cycles = words[10];
  return cycles + ((ticks - cycles) & words[11]);
}

// Only the thread that is counted may call this. It fails for a counter that has no register at the moment.
// It also fails for one that has had to share its register, if the page does not let its times be brought up
// to date.
template <typename ReadRegister>
bool read_in_user_space(const volatile perf_event_mmap_page& page, Reading& reading,
                        ReadRegister read_bits) noexcept {
  // Intel's top-down metrics share a register that holds shares of `slots`, and no counts.
  constexpr std::uint32_t metrics_register = 1U << 29U;
  std::uint32_t sequence = 0;
  do {
    sequence = page.lock;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    const std::uint32_t index = page.index;
    const std::uint64_t enabled_ns = page.time_enabled;
    const std::uint64_t running_ns = page.time_running;
    std::uint64_t bits = 0;
    if (page.cap_user_rdpmc == 0 || index == 0 || ((index - 1) & metrics_register) != 0 ||
        (enabled_ns != running_ns && page.cap_user_time == 0) || !read_bits(index - 1, bits))
      return false;
    std::uint64_t since_ns = 0;
    if (page.cap_user_time != 0) {
      const std::uint64_t ticks = full_ticks(page, cyclescope_read_cycle_clock());
      const unsigned shift = page.time_shift;
      since_ns = page.time_offset + (ticks >> shift) * page.time_mult +
                 ((ticks & ((1ULL << shift) - 1)) * page.time_mult >> shift);
    }
    reading = {add_register(page.offset, bits, page.pmc_width), enabled_ns + since_ns, running_ns + since_ns};
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
  } while (page.lock != sequence);
  return true;
}

}  // namespace cyclescope::perf
