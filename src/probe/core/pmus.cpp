// SPDX-License-Identifier: MIT
#include "pmus.hpp"

#include <dirent.h>

#include <cerrno>
#include <charconv>
#include <cstdio>

namespace cyclescope::perf {
namespace {

template <typename Visit>
void for_each_pmu(const char* pmus, Visit visit) {
  DIR* folder = opendir(pmus);
  if (folder == nullptr) return;
  while (const dirent* entry = readdir(folder))
    visit(PmuFiles{pmus, static_cast<const char*>(entry->d_name)});
  closedir(folder);
}

}  // namespace

std::string_view PmuFiles::read(const char* subfolder, std::string_view file, Buffer& buffer) const noexcept {
  for (const std::string_view part : {name, file}) {
    if (part.empty() || part[0] == '.' || part.size() > 100 || part.find('\0') != std::string_view::npos)
      return {};
  }
  std::array<char, 1024> path{};
  std::snprintf(path.data(), path.size(), "%s/%.*s/%s%.*s", folder, static_cast<int>(name.size()),
                name.data(), subfolder, static_cast<int>(file.size()), file.data());
  return read_short_file(path.data(), buffer.data(), buffer.size());
}

bool PmuFiles::has(std::string_view file) const noexcept {
  Buffer buffer{};
  return !read("", file, buffer).empty();
}

std::optional<std::uint32_t> PmuFiles::type() const noexcept {
  Buffer buffer{};
  const std::string_view text = read("", "type", buffer);
  std::uint32_t number = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), number).ec != std::errc()) return std::nullopt;
  return number;
}

CoreTypes find_core_types(const char* pmus) noexcept {
  CoreTypes types{};
  for_each_pmu(pmus, [&types](const PmuFiles& pmu) {
    const std::optional<std::uint32_t> type = pmu.has("cpus") ? pmu.type() : std::nullopt;
    if (!type || types.count == types.entries.size()) return;
    CoreTypes::Entry& entry = types.entries[types.count++];
    entry.type = *type;
    std::snprintf(entry.name.data(), entry.name.size(), "%.*s", static_cast<int>(pmu.name.size()),
                  pmu.name.data());
  });
  if (types.count == 1) types.count = 0;
  return types;
}

PmuKind kind_of_pmu(std::uint32_t type) noexcept {
  PmuKind kind = PmuKind::of_cores;
  if (type < PERF_TYPE_MAX) return kind;
  for_each_pmu(pmu_folder, [&](const PmuFiles& pmu) {
    if (pmu.type() == type && !pmu.is_of_cores())
      kind = pmu.has("cpumask") ? PmuKind::of_packages : PmuKind::other;
  });
  return kind;
}

bool has_watchdog() noexcept {
  std::array<char, 8> buffer{};
  return read_short_file("/proc/sys/kernel/nmi_watchdog", buffer.data(), buffer.size()) == "1";
}

// The others' events join the group for a moment, so that the kernel's own check decides.
bool leaves_room(perf_event_attr member, pid_t tid, int cpu, int leader, bool twice) noexcept {
  member.pinned = member.disabled = member.enable_on_exec = 0;
  const int copy = twice ? open_event(member, tid, cpu, leader) : -1;
  bool fits = copy >= 0 || !twice;
  const std::uint32_t pmu = Encoding{member.type, {member.config}}.pmu();
  if (fits && has_watchdog() && kind_of_pmu(pmu) == PmuKind::of_cores) {
    // Only a kernel that knows several types of core can be told which is meant.
    const bool names_pmu = pmu != PERF_TYPE_RAW && find_core_types().count > 0;
    member.type = PERF_TYPE_HARDWARE;
    member.config = PERF_COUNT_HW_CPU_CYCLES | (names_pmu ? std::uint64_t{pmu} << 32U : 0);
    member.config1 = member.config2 = 0;
    const int watchdog = open_event(member, tid, cpu, leader);
    fits = watchdog >= 0 || errno != EINVAL;
    if (watchdog >= 0) close(watchdog);
  }
  if (copy >= 0) close(copy);
  return fits;
}

}  // namespace cyclescope::perf
