// A thread in another PID namespace, as in a container, knows itself by other ids than /proc and perf give
// us.
#pragma once

#include <sys/types.h>

#include <compare>
#include <cstdint>
#include <optional>

namespace cs::kernel {

// The inode of /proc/PID/ns/pid.
enum class PidNamespace : std::uint32_t { unknown };

// It is unknown if the process has gone, or may not be looked into.
PidNamespace pid_namespace_of(pid_t pid);
PidNamespace our_pid_namespace();

// What getpid and gettid give a thread.
struct InnerIds {
  pid_t pid = 0;
  pid_t tid = 0;

  auto operator<=>(const InnerIds&) const = default;
};

// Empty if the thread has gone.
std::optional<InnerIds> inner_ids_of(pid_t pid, pid_t tid);

}  // namespace cs::kernel
