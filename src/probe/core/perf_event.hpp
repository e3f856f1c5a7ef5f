// SPDX-License-Identifier: MIT
//
// Opening a perf event, for both the probe and the recorder.
#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>
#include <unistd.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace cyclescope::perf {

// A message for the user, with a NUL at its end.
using Reason = std::array<char, 256>;

// What one PMU is told to count.
struct Encoding {
  std::uint32_t type = 0;
  std::array<std::uint64_t, 3> config{};

  // A generic event means the same on every CPU. On a hybrid one, its config's high half names a PMU.
  [[nodiscard]] bool is_generic() const { return type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE; }
  // The type of the PMU that counts it.
  [[nodiscard]] std::uint32_t pmu() const {
    const auto named = static_cast<std::uint32_t>(config[0] >> 32U);
    return !is_generic() ? type : named != 0 ? named : std::uint32_t{PERF_TYPE_RAW};
  }
  // This generic or raw event, for one type of core.
  [[nodiscard]] Encoding on_pmu(std::uint32_t pmu_type) const {
    return is_generic() ? Encoding{type, {config[0] | std::uint64_t{pmu_type} << 32U}}
                        : Encoding{pmu_type, config};
  }

  // Intel's top-down metrics take no register, and count only in a group that the event `slots` leads.
  [[nodiscard]] bool is_top_down_metric() const { return is_x86_raw() && (config[0] & 0xf8ffU) == 0x8000; }
  [[nodiscard]] bool is_top_down() const {
    return is_top_down_metric() || (is_x86_raw() && (config[0] & 0xffffU) == 0x0400);
  }

 private:
  [[nodiscard]] bool is_x86_raw() const {
#if defined(__x86_64__)
    constexpr bool is_x86 = true;
#else
    constexpr bool is_x86 = false;
#endif
    return is_x86 && type == PERF_TYPE_RAW;
  }
};

// Whether to count in user space, in the kernel or in both. `unsaid` is for whoever opens the event to
// settle.
enum class Levels : std::uint8_t { unsaid, user, kernel, both };

struct Event {
  static constexpr std::uint32_t most_parts = 4;

  // A hybrid CPU has a PMU for each type of core, and the counts of the first `encoding_count` add up. After
  // those comes a timer for each type that does not count the event: another event, of which only the running
  // time is used. It tells time on that type of core from time without a register. The rest are all zeros.
  std::array<Encoding, most_parts> encodings{};
  std::uint32_t encoding_count = 0;
  Levels levels = Levels::unsaid;

  // The encodings that count, and the timers.
  [[nodiscard]] std::uint32_t part_count() const {
    std::uint32_t count = encoding_count < most_parts ? encoding_count : most_parts;
    while (count < most_parts && (encodings[count].type != 0 || encodings[count].config[0] != 0)) ++count;
    return count;
  }
  [[nodiscard]] bool is_software() const { return encodings[0].type == PERF_TYPE_SOFTWARE; }
  [[nodiscard]] bool is(perf_sw_ids id) const { return is_software() && encodings[0].config[0] == id; }

  // Whether only the kernel causes this event. With the kernel left out, such an event opens, and always
  // reads 0.
  [[nodiscard]] bool happens_only_in_kernel() const {
    constexpr auto cgroup_switches = static_cast<perf_sw_ids>(11);
    return is(PERF_COUNT_SW_CONTEXT_SWITCHES) || is(PERF_COUNT_SW_CPU_MIGRATIONS) || is(cgroup_switches);
  }
};

// Figures that the kernel gives any thread about itself, even where perf events are refused. Those from
// `switches` on change only at a context switch.
enum class Usage : std::uint8_t {
  none,
  cpu_ns,
  faults,
  minor_faults,
  major_faults,
  switches,
  waits,
  preemptions
};

// With these attributes, a read gives the value, the time enabled and the time running.
perf_event_attr attributes_for(const Encoding& encoding, Levels levels) noexcept;

// Returns a descriptor that closes on exec, or -1 with errno set.
int open_event(const perf_event_attr& attributes, pid_t tid, int cpu, int leader) noexcept;

// kernel.perf_event_paranoid, if this kernel has it.
std::optional<int> paranoid_level() noexcept;

// Reads a short file without its last newline. Empty if it cannot be read.
std::string_view read_short_file(const char* path, char* buffer, std::size_t size) noexcept;

// Events are mapped in whole pages.
inline std::size_t page_bytes() { return static_cast<std::size_t>(sysconf(_SC_PAGESIZE)); }

}  // namespace cyclescope::perf
