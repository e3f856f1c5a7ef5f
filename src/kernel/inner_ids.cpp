#include "kernel/inner_ids.hpp"

#include "kernel/proc_file.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

namespace cs::kernel {
namespace {

PidNamespace pid_namespace_at(const std::string& path) {
  struct stat file {};
  return stat(path.c_str(), &file) == 0 ? static_cast<PidNamespace>(file.st_ino) : PidNamespace::unknown;
}

}  // namespace

PidNamespace pid_namespace_of(pid_t pid) { return pid_namespace_at(fmt::format("/proc/{}/ns/pid", pid)); }

PidNamespace our_pid_namespace() { return pid_namespace_at("/proc/self/ns/pid"); }

std::optional<InnerIds> inner_ids_of(pid_t pid, pid_t tid) {
  const std::string status = read_file(fmt::format("/proc/{}/task/{}/status", pid, tid));
  // Each line has an id for each namespace, with the thread's own last. A kernel with no namespaces has
  // neither.
  const auto innermost = [&status](const char* key, pid_t outer) {
    const std::string_view ids = value_of(status, key);
    return static_cast<pid_t>(number_at(ids.substr(ids.rfind('\t') + 1), 0).value_or(outer));
  };
  const InnerIds ids{innermost("NStgid", pid), innermost("NSpid", tid)};
  return status.empty() || ids.tid == 0 ? std::nullopt : std::optional(ids);
}

}  // namespace cs::kernel
