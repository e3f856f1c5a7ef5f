// Finds the thread that a probe's ids mean. A probe writes the ids of its own PID namespace, and the session
// has those of ours, as the kernel's records do.
#pragma once

#include "kernel/inner_ids.hpp"

#include <chrono>
#include <map>
#include <set>
#include <vector>

namespace cs::record {

// What a probe says of a thread.
struct ProbedThread {
  kernel::InnerIds ids;
  // The first release's probe does not say, nor does one that has no /proc.
  kernel::PidNamespace pid_namespace = kernel::PidNamespace::unknown;
  ino_t arena = 0;
  bool has_died = false;
};

class ThreadFinder {
 public:
  // A process id and a thread id, in our namespace.
  using Key = std::pair<pid_t, pid_t>;

  // Empty if the thread has left no trace, or if the ids fit several.
  std::optional<Key> find(const ProbedThread& thread);

  // A short-lived thread has gone from /proc by the time its ring is read, so its ids are noted as it starts.
  void note(Key key);
  void forget(Key key);
  // Whether threads of two namespaces have been seen with these ids at the same time.
  [[nodiscard]] bool has_twins(kernel::InnerIds ids) const { return twins_.contains(ids); }

 private:
  struct Process {
    kernel::PidNamespace pid_namespace = kernel::PidNamespace::unknown;
    pid_t inner_pid = 0;
    ino_t arena = 0;                    // that it was last seen to map
    std::map<pid_t, pid_t> inner_tids;  // by our id
  };
  struct Noted {
    kernel::PidNamespace pid_namespace;
    kernel::InnerIds ids;
  };

  Process& process(pid_t pid);
  void survey();
  std::optional<Key> find_in(pid_t pid, const ProbedThread& thread);
  std::vector<Key> find_alive(const ProbedThread& thread);
  [[nodiscard]] std::optional<Key> find_noted(const ProbedThread& thread) const;

  kernel::PidNamespace ours_ = kernel::our_pid_namespace();
  // Ids are used again, so this is emptied now and then, and what it gives is checked.
  std::map<pid_t, Process> processes_;
  std::chrono::steady_clock::time_point emptied_at_;
  std::map<Key, Noted> noted_;  // only threads of other namespaces
  std::set<kernel::InnerIds> twins_;
};

}  // namespace cs::record
