// SPDX-License-Identifier: MIT
#include "refusals.hpp"

#include "pmus.hpp"

#include <linux/capability.h>
#include <sys/syscall.h>

#include <cerrno>
#include <cstdio>
#include <cstring>

namespace cyclescope::perf {
namespace {

bool has_pmu() {
  const int fd =
      open_event(attributes_for({PERF_TYPE_HARDWARE, {PERF_COUNT_HW_CPU_CYCLES}}, Levels::user), 0, -1, -1);
  return fd >= 0 ? close(fd) == 0 : errno != ENOENT && errno != EOPNOTSUPP && errno != ENODEV;
}

// Capabilities count only in the machine's own user namespace, which is the one that has every user id.
bool is_capable(unsigned capability) {
  std::array<char, 64> buffer{};
  const std::string_view ids = read_short_file("/proc/self/uid_map", buffer.data(), buffer.size());
  if (!ids.empty() && ids.find("4294967295") == std::string_view::npos) return false;
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, 2> sets{};
  return syscall(SYS_capget, &header, sets.data()) == 0 &&
         (sets[capability / 32].effective >> capability % 32 & 1U) != 0;
}

Reason reason_of(const char* text) {
  Reason reason{};
  std::snprintf(reason.data(), reason.size(), "%s", text);
  return reason;
}

Reason explain_denial(const perf_event_attr& attributes, pid_t tid) {
  const std::optional<int> wanted = paranoid_level_wanted(tid < 0                          ? 0
                                                          : attributes.exclude_kernel != 0 ? 2
                                                                                           : 1);
  if (!wanted)
    return reason_of(
        "perf events are not permitted: a container, a security policy or the process forbids them");
  const char* what = *wanted == 0   ? "counting a whole CPU"
                     : *wanted == 2 ? "this"
                     : kind_of_pmu(attributes.type) == PmuKind::other
                         ? "this PMU also counts in the kernel, which"
                         : "counting in the kernel";
  Reason reason{};
  std::snprintf(reason.data(), reason.size(), "kernel.perf_event_paranoid is %d; %s needs %d or less",
                paranoid_level().value_or(0), what, *wanted);
  return reason;
}

const char* explain_invalid(const perf_event_attr& attributes) {
  if (Encoding{attributes.type, {attributes.config}}.is_top_down_metric())
    return "a top-down event needs its PMU's slots before it, as in {cpu/slots/,cpu/topdown-retiring/}";
  if (attributes.exclude_kernel != attributes.exclude_user &&
      kind_of_pmu(attributes.type) != PmuKind::of_cores)
    return "this PMU cannot tell user space from the kernel; leave out the u or the k";
  return "the PMU does not accept this event, these modifiers or this group";
}

const char* explain_failure(int error, const perf_event_attr& attributes) {
  switch (error) {
    case ENOENT:
    case ENODEV:
    case EOPNOTSUPP:
      if (attributes.type == PERF_TYPE_SOFTWARE) return "this kernel does not have this event";
      return has_pmu() ? "this CPU does not have this event"
                       : "this machine has no hardware counters (no PMU)";
    case EINVAL: return explain_invalid(attributes);
    case ENOSYS: return "this kernel or container has no perf events";
    case EMFILE:
    case ENFILE: return "there are too few file descriptors; raise the limit with ulimit -n";
    case EBUSY: return "another program has the PMU to itself";
    case ESRCH: return "the process has ended";
    default: return std::strerror(error);
  }
}

}  // namespace

// The levels above 2 are Debian's and Ubuntu's, and CAP_PERFMON does not get past them.
std::optional<int> paranoid_level_wanted(int needed) noexcept {
  constexpr unsigned cap_perfmon = 38;
  if (is_capable(CAP_SYS_ADMIN)) return std::nullopt;
  const int wanted = is_capable(cap_perfmon) ? 2 : needed;
  return paranoid_level() > wanted ? std::optional(wanted) : std::nullopt;
}

Reason explain_refusal(int error, const perf_event_attr& attributes, pid_t tid) noexcept {
  if (tid >= 0 && kind_of_pmu(attributes.type) == PmuKind::of_packages) {
    return reason_of(paranoid_level_wanted(0)
                         ? "it belongs to the whole machine, not to a process: it needs -a, and root or "
                           "kernel.perf_event_paranoid at 0 or less"
                         : "it belongs to the whole machine, not to a process: it needs -a");
  }
  const bool denied = error == EACCES || error == EPERM;
  const bool on_cpu_pmu = attributes.type == PERF_TYPE_HARDWARE || attributes.type == PERF_TYPE_HW_CACHE ||
                          attributes.type == PERF_TYPE_RAW;
  // The kernel checks permission first, but no permission would help where there is no PMU.
  if (denied && (!on_cpu_pmu || has_pmu())) return explain_denial(attributes, tid);
  return reason_of(explain_failure(denied ? ENOENT : error, attributes));
}

}  // namespace cyclescope::perf
