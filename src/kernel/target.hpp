// What is being counted, and the processes and threads that it has now.
#pragma once

#include "kernel/proc_file.hpp"

#include <sys/resource.h>
#include <sys/types.h>

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace cs::kernel {

enum class TargetKind : std::uint8_t {
  before_exec,  // a child that waits to run its command; counting starts when it does
  running,
  machine,
};

struct Task {
  pid_t pid = 0;
  std::string name;
  // The thread started after the target was first seen, so all that it has counted belongs to the recording.
  bool is_newborn = false;
};

class Target {
 public:
  // A `reaper` adopts the target's orphans, and has no other children. It is not part of the target itself.
  Target(TargetKind kind, pid_t pid, std::optional<pid_t> reaper = std::nullopt);

  [[nodiscard]] TargetKind kind() const { return kind_; }
  [[nodiscard]] pid_t pid() const { return pid_; }
  [[nodiscard]] std::optional<pid_t> reaper() const { return reaper_; }

  void note_exec() { kind_ = TargetKind::running; }

  // Keeps the kernel's figures for all that a launched command used, once it has ended.
  void note_exit(const rusage& usage) { final_usage_ = usage; }
  [[nodiscard]] const std::optional<rusage>& final_usage() const { return final_usage_; }

  // Looks for new and ended threads, and for processes that these have started since the target was first
  // seen.
  void refresh();

  // A number that goes up whenever `processes` or `threads` changes.
  [[nodiscard]] std::uint64_t version() const { return version_; }
  [[nodiscard]] const std::set<pid_t>& processes() const { return processes_; }
  [[nodiscard]] const std::map<pid_t, Task>& threads() const { return threads_; }

 private:
  bool may_have_new_processes();
  void find_processes();

  TargetKind kind_;
  pid_t pid_;
  std::optional<pid_t> reaper_;
  std::uint64_t version_ = 0;
  std::uint64_t refreshes_ = 0;
  ProcFile latest_id_file_{"/proc/sys/kernel/ns_last_pid"};
  std::uint64_t latest_id_ = 0;
  bool latest_id_changed_ = true;
  std::vector<pid_t> seen_;  // every process on the machine, at the last look
  std::set<pid_t> processes_;
  std::map<pid_t, Task> threads_;
  std::optional<rusage> final_usage_;
};

// Returns an empty name if the thread has gone.
std::string thread_name(pid_t pid, pid_t tid);

}  // namespace cs::kernel
