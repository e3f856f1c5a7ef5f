// Finds the processes that the kernel has taken our perf events off. It does that when one runs a program
// that is setuid, or that its user may not read, and the events then read as if the process had ended.
#pragma once

#include "kernel/perf_ring.hpp"
#include "kernel/target.hpp"

namespace cs::kernel {

class Detachments {
 public:
  struct State {
    std::uint64_t count = 0;  // so far
    bool goes_on = false;     // such a process, or one that it started, is alive
  };

  explicit Detachments(const Target& target) : followed_(target.processes()) {}

  // Takes the next records, in order, and marks each exit that is really a detachment.
  void mark(std::span<PerfRecord> records);
  // `target` is as it was at or before the latest records.
  State state(const Target& target);

  // The processes that have our events.
  [[nodiscard]] const std::set<pid_t>& followed() const { return followed_; }

 private:
  std::set<pid_t> executing_;  // threads that have run exec, and have yet to map their program
  std::set<pid_t> followed_;
  std::set<pid_t> detached_;
  std::uint64_t count_ = 0;
};

}  // namespace cs::kernel
