// SPDX-License-Identifier: MIT
//
// Opening a perf event, and saying why that failed, for both the probe and the recorder.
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
};

// Whether to count in user space, in the kernel or in both. `unsaid` is for whoever opens the event to
// settle.
enum class Levels : std::uint8_t { unsaid, user, kernel, both };

struct Event {
  // A hybrid CPU has a PMU for each type of core, and their counts add up.
  std::array<Encoding, 4> encodings{};
  std::uint32_t encoding_count = 0;
  Levels levels = Levels::unsaid;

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

Reason explain_refusal(int error, const perf_event_attr& attributes, pid_t tid) noexcept;

// Reads a short file without its last newline. Empty if it cannot be read.
std::string_view read_short_file(const char* path, char* buffer, std::size_t size) noexcept;

// Events are mapped in whole pages.
inline std::size_t page_bytes() { return static_cast<std::size_t>(sysconf(_SC_PAGESIZE)); }

}  // namespace cyclescope::perf
