// SPDX-License-Identifier: MIT
//
// This machine's PMUs, and what an event needs in order to count on them.
#pragma once

#include "perf_event.hpp"

namespace cyclescope::perf {

inline constexpr const char* pmu_folder = "/sys/bus/event_source/devices";

// A folder in which the kernel describes one PMU.
struct PmuFiles {
  using Buffer = std::array<char, 256>;

  const char* folder;
  std::string_view name;

  // Empty if there is no such file.
  std::string_view read(const char* subfolder, std::string_view file, Buffer& buffer) const noexcept;
  [[nodiscard]] bool has(std::string_view file) const noexcept;
  [[nodiscard]] std::optional<std::uint32_t> type() const noexcept;
  [[nodiscard]] bool is_of_cores() const noexcept { return name == "cpu" || has("cpus"); }
};

// The PMUs of a hybrid CPU's types of core. Any other CPU has none here.
struct CoreTypes {
  struct Entry {
    std::array<char, 64> name;
    std::uint32_t type;
  };
  std::array<Entry, Event::most_parts> entries;
  std::uint32_t count;

  [[nodiscard]] const Entry* begin() const { return entries.data(); }
  [[nodiscard]] const Entry* end() const { return entries.data() + count; }
};
CoreTypes find_core_types(const char* pmus = pmu_folder) noexcept;

enum class PmuKind : std::uint8_t {
  of_cores,     // also for the kernel's own events, and for a type that is not known
  of_packages,  // it counts for many CPUs together, and never for one process
  other,
};
PmuKind kind_of_pmu(std::uint32_t type) noexcept;

// Whether the NMI watchdog is on, and so holds a register of each CPU's PMU.
bool has_watchdog() noexcept;

// The kernel admits an event to a group if the group would fit on an empty PMU, and a group that never fits
// never counts. This tells whether `leader`'s group, which `member` has just joined, also leaves a register
// for the NMI watchdog, and with `twice`, one for a second copy of `member`.
bool leaves_room(perf_event_attr member, pid_t tid, int cpu, int leader, bool twice) noexcept;

}  // namespace cyclescope::perf
