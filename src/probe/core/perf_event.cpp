// SPDX-License-Identifier: MIT
#include "perf_event.hpp"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>

namespace cyclescope::perf {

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
  const auto open_with = [&](bool without_guests) {
    perf_event_attr copy = attributes;  // The kernel may write its own size into it.
    if (without_guests) copy.exclude_guest = 1;
    return static_cast<int>(syscall(SYS_perf_event_open, &copy, tid, cpu, leader, PERF_FLAG_FD_CLOEXEC));
  };
  const int fd = open_with(false);
  // Some PMUs, such as Apple's, cannot count inside virtual machines, and have to be told not to.
  const bool may_be_guests = fd < 0 && (errno == EINVAL || errno == EOPNOTSUPP);
  return may_be_guests && attributes.type != PERF_TYPE_SOFTWARE ? open_with(true) : fd;
}

std::optional<int> paranoid_level() noexcept {
  std::array<char, 16> buffer{};
  const std::string_view text =
      read_short_file("/proc/sys/kernel/perf_event_paranoid", buffer.data(), buffer.size());
  int level = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), level).ec != std::errc()) return std::nullopt;
  return level;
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
