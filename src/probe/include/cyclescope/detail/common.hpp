// SPDX-License-Identifier: MIT
//
// What the probe's classes, its library and the recorder share. Not a public interface.
#ifndef CYCLESCOPE_DETAIL_COMMON_HPP
#define CYCLESCOPE_DETAIL_COMMON_HPP

#include <cyclescope/cyclescope.h>

#include <array>
#include <cerrno>
#include <cstdarg>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <string_view>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

// The classes differ with CYCLESCOPE_DISABLE, and one program may hold files of both kinds.
#ifdef CYCLESCOPE_DISABLE
#define CYCLESCOPE_VARIANT_ disabled
#else
#define CYCLESCOPE_VARIANT_ enabled
#endif

namespace cyclescope::detail {

enum class Clock : std::uint32_t { unread = 0, cycles = 1, monotonic = 2 };

inline std::uint64_t monotonic_ns() noexcept {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_RAW, &now);
  return static_cast<std::uint64_t>(now.tv_sec) * 1'000'000'000U + static_cast<std::uint64_t>(now.tv_nsec);
}

inline std::uint64_t read(Clock clock) noexcept {
  return clock == Clock::cycles ? cyclescope_read_cycle_clock() : monotonic_ns();
}

// Whether the kernel has found the TSC to drift or to differ between CPUs, or was started with tsc=unstable.
// It then leaves the TSC out of its list of clocks, which it may do at any time.
inline bool kernel_rejects_tsc() noexcept {
#if defined(__x86_64__)
  const int saved_errno = errno;
  std::array<char, 256> clocks{};
  // With "c", reading is no point of cancellation.
  if (std::FILE* file =
          std::fopen("/sys/devices/system/clocksource/clocksource0/available_clocksource", "rce")) {
    clocks[0] = ' ';
    if (std::fgets(&clocks[1], clocks.size() - 1, file) == nullptr) clocks[0] = '\0';
    std::fclose(file);
  }
  errno = saved_errno;
  // Hyper-V's clock has "_tsc" in its name. The TSC itself is "tsc-early" for the first second after boot.
  return clocks[0] != '\0' && std::strstr(clocks.data(), " tsc") == nullptr;
#else
  return false;
#endif
}

// The cycle clock if it runs at a constant rate and the kernel trusts it, unless CYCLESCOPE_CLOCK=monotonic.
inline Clock choose_clock() noexcept {
  const char* wanted = std::getenv("CYCLESCOPE_CLOCK");
  if (wanted != nullptr && std::strcmp(wanted, "monotonic") == 0) return Clock::monotonic;
#if defined(__x86_64__)
  constexpr unsigned power_management_leaf = 0x80000007;
  constexpr unsigned invariant_tsc = 1U << 8U;
  unsigned eax = 0;
  unsigned ebx = 0;
  unsigned ecx = 0;
  unsigned edx = 0;
  const bool known = __get_cpuid(power_management_leaf, &eax, &ebx, &ecx, &edx) != 0;
  return known && (edx & invariant_tsc) != 0 && !kernel_rejects_tsc() ? Clock::cycles : Clock::monotonic;
#else
  return CYCLESCOPE_HAS_CYCLE_CLOCK_ ? Clock::cycles : Clock::monotonic;
#endif
}

// Text within the length limit. What is too long is cut between UTF-8 characters, and ends in an ellipsis.
class BoundedText {
 public:
  explicit BoundedText(std::string_view text) noexcept {
    if (!text.empty()) std::memcpy(bytes_.data(), text.data(), text.size() > limit ? limit + 1 : text.size());
    set_size(text.size());
  }

  CYCLESCOPE_PRINTF_(2, 0) BoundedText(const char* format, std::va_list arguments) noexcept {
    const int size = format == nullptr ? 0 : std::vsnprintf(bytes_.data(), limit + 2, format, arguments);
    set_size(size < 0 ? 0 : static_cast<std::size_t>(size));
  }

  [[nodiscard]] std::string_view view() const noexcept { return {bytes_.data(), size_}; }

  static constexpr std::size_t limit = CYCLESCOPE_MAX_TEXT_BYTES;
  static constexpr std::string_view ellipsis = "\xE2\x80\xA6";
  static constexpr std::size_t max_size = limit + ellipsis.size();

 private:
  void set_size(std::size_t whole) noexcept {
    size_ = whole;
    if (whole <= limit) return;
    size_ = limit;
    while (size_ > limit - 3 && (static_cast<unsigned char>(bytes_[size_]) & 0xC0U) == 0x80U) --size_;
    std::memcpy(&bytes_[size_], ellipsis.data(), ellipsis.size());
    size_ += ellipsis.size();
  }

  std::array<char, max_size> bytes_;
  std::size_t size_ = 0;
};

// A span that the recorder has been told of. `name` is 0 if it has not.
struct OpenSpan {
  std::uint64_t start = 0;
  std::uint32_t name = 0;
};

// The classes call these functions of the library. `ticks` is a reading of `clock`, which the caller has
// taken anyway.
std::uint32_t span_name(std::string_view name) noexcept;
OpenSpan begin_span(std::uint32_t name, Clock clock, std::uint64_t ticks) noexcept;
void end_span(OpenSpan span, Clock clock, std::uint64_t ticks) noexcept;
void write_event(std::string_view type, const BoundedText& text) noexcept;

}  // namespace cyclescope::detail

#endif
