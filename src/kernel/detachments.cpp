#include "kernel/detachments.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <csignal>

namespace cs::kernel {
namespace {

// /proc may hide a process that has become another user's.
bool still_runs(pid_t pid) {
  const std::string stat = read_file(fmt::format("/proc/{}/stat", pid));
  if (stat.empty()) return kill(pid, 0) == 0 || errno == EPERM;
  constexpr std::size_t threads_field = 20;
  return !is_being_reaped(stat) && (!is_zombie(stat) || stat_field(stat, threads_field) > 1U);
}

}  // namespace

// The kernel detaches the events after the exec's new name and before its first mapping, and writes the same
// record as for an exit.
void Detachments::mark(std::span<PerfRecord> records) {
  using Kind = PerfRecord::Kind;
  const bool may_lack_mappings = std::ranges::any_of(records, &PerfRecord::counts_lost);
  for (PerfRecord& record : records) {
    if (record.kind == Kind::started && record.pid == record.tid) {
      followed_.insert(record.pid);
    } else if (record.kind == Kind::renamed && record.executed) {
      followed_.insert(record.pid);
      executing_.insert(record.tid);
    } else if (record.kind == Kind::mapped) {
      executing_.erase(record.tid);
    } else if (record.kind == Kind::exited && record.pid == record.tid) {
      followed_.erase(record.pid);
      record.detached = executing_.erase(record.tid) > 0 && (!may_lack_mappings || still_runs(record.pid));
      if (!record.detached) continue;
      detached_.insert(record.pid);
      ++count_;
    }
  }
  if (may_lack_mappings) executing_.clear();
}

Detachments::State Detachments::state(const Target& target) {
  if (count_ == 0) return {};
  std::erase_if(detached_, [](pid_t pid) { return !still_runs(pid); });
  const auto is_unfollowed = [this](pid_t pid) { return !followed_.contains(pid) && still_runs(pid); };
  return {count_, !detached_.empty() || std::ranges::any_of(target.processes(), is_unfollowed)};
}

}  // namespace cs::kernel
