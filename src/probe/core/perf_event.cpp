// SPDX-License-Identifier: MIT
#include "perf_event.hpp"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <cstdio>
#include <cstring>

namespace cyclescope::perf {
namespace {

bool has_pmu() {
  const int fd =
      open_event(attributes_for({PERF_TYPE_HARDWARE, {PERF_COUNT_HW_CPU_CYCLES}}, Levels::user), 0, -1, -1);
  return fd >= 0 ? close(fd) == 0 : errno != ENOENT && errno != EOPNOTSUPP && errno != ENODEV;
}

Reason explain_denial(const perf_event_attr& attributes, pid_t tid) {
  Reason reason{};
  const int level = paranoid_level().value_or(-1);
  const int needed = tid < 0 ? 0 : attributes.exclude_kernel != 0 ? 2 : 1;
  if (level > needed && geteuid() != 0) {
    std::snprintf(reason.data(), reason.size(), "kernel.perf_event_paranoid is %d; %s needs %d or less",
                  level,
                  needed == 0   ? "counting a whole CPU"
                  : needed == 1 ? "counting in the kernel"
                                : "this",
                  needed);
  } else {
    std::snprintf(
        reason.data(), reason.size(), "%s",
        "perf events are not permitted: a container, a security policy or the process forbids them");
  }
  return reason;
}

const char* explain_failure(int error, const perf_event_attr& attributes) {
  switch (error) {
    case ENOENT:
    case ENODEV:
    case EOPNOTSUPP:
      if (attributes.type == PERF_TYPE_SOFTWARE) return "this kernel does not have this event";
      return has_pmu() ? "this CPU does not have this event"
                       : "this machine has no hardware counters (no PMU)";
    case EINVAL: return "the PMU does not accept this event, these modifiers or this group";
    case ENOSYS: return "this kernel or container has no perf events";
    case EMFILE:
    case ENFILE: return "there are too few file descriptors; raise the limit with ulimit -n";
    case EBUSY: return "another program has the PMU to itself";
    case ESRCH: return "the process has ended";
    default: return std::strerror(error);
  }
}

}  // namespace

perf_event_attr attributes_for(const Encoding& encoding, Levels levels) noexcept {
  perf_event_attr attributes{};
  attributes.size = sizeof attributes;
  attributes.type = encoding.type;
  attributes.config = encoding.config[0];
  attributes.config1 = encoding.config[1];
  attributes.config2 = encoding.config[2];
  attributes.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
  attributes.exclude_user = levels == Levels::kernel;
  attributes.exclude_kernel = levels == Levels::user;
  attributes.exclude_hv = levels == Levels::user || levels == Levels::kernel;
  return attributes;
}

int open_event(const perf_event_attr& attributes, pid_t tid, int cpu, int leader) noexcept {
  perf_event_attr copy = attributes;  // The kernel may write its own size into it.
  return static_cast<int>(syscall(SYS_perf_event_open, &copy, tid, cpu, leader, PERF_FLAG_FD_CLOEXEC));
}

std::optional<int> paranoid_level() noexcept {
  std::array<char, 16> buffer{};
  const std::string_view text =
      read_short_file("/proc/sys/kernel/perf_event_paranoid", buffer.data(), buffer.size());
  int level = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), level).ec != std::errc()) return std::nullopt;
  return level;
}

Reason explain_refusal(int error, const perf_event_attr& attributes, pid_t tid) noexcept {
  const bool denied = error == EACCES || error == EPERM;
  const bool on_cpu_pmu = attributes.type == PERF_TYPE_HARDWARE || attributes.type == PERF_TYPE_HW_CACHE ||
                          attributes.type == PERF_TYPE_RAW;
  // The kernel checks permission first, but no permission would help where there is no PMU.
  if (denied && (!on_cpu_pmu || has_pmu())) return explain_denial(attributes, tid);
  Reason reason{};
  std::snprintf(reason.data(), reason.size(), "%s", explain_failure(denied ? ENOENT : error, attributes));
  return reason;
}

std::string_view read_short_file(const char* path, char* buffer, std::size_t size) noexcept {
  const int fd = open(path, O_RDONLY | O_CLOEXEC);
  if (fd < 0) return {};
  const ssize_t bytes = read(fd, buffer, size);
  close(fd);
  std::string_view text(buffer, bytes < 0 ? 0 : static_cast<std::size_t>(bytes));
  if (!text.empty() && text.back() == '\n') text.remove_suffix(1);
  return text;
}

}  // namespace cyclescope::perf
