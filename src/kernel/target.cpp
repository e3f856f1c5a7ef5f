#include "kernel/target.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace cs::kernel {

std::string thread_name(pid_t pid, pid_t tid) {
  return read_file(fmt::format("/proc/{}/task/{}/comm", pid, tid));
}

Target::Target(TargetKind kind, pid_t pid, std::optional<pid_t> reaper)
    : kind_(kind), pid_(pid), reaper_(reaper) {
  if (kind == TargetKind::machine) return;
  processes_.insert(pid);
  seen_ = numbered_entries("/proc");
  refresh();
}

// Listing /proc is most of the cost of a refresh, so it is done only when the kernel has given out a new id.
// An id is given out a moment before it shows in /proc, so each change leads to two listings.
bool Target::may_have_new_processes() {
  const std::optional<std::uint64_t> latest = number_at(latest_id_file_.read(), 0);
  const bool changed = !latest || std::exchange(latest_id_, *latest) != *latest;
  return std::exchange(latest_id_changed_, changed) || changed;
}

void Target::find_processes() {
  const std::vector<pid_t> all = numbered_entries("/proc");
  std::vector<pid_t> started;
  std::set_difference(all.begin(), all.end(), seen_.begin(), seen_.end(), std::back_inserter(started));
  std::map<pid_t, pid_t> parent_of;
  for (const pid_t pid : started) {
    parent_of[pid] =
        static_cast<pid_t>(stat_field(read_file(fmt::format("/proc/{}/stat", pid)), 4).value_or(0));
  }
  // Ids wrap around, so a child's may be lower than its parent's. The loop repeats until it finds no more.
  for (std::size_t known = 0; known != processes_.size();) {
    known = processes_.size();
    for (const auto& [pid, parent] : parent_of) {
      if (processes_.contains(parent) || parent == reaper_) processes_.insert(pid);
    }
  }
  seen_ = all;
}

void Target::refresh() {
  if (kind_ == TargetKind::machine) return;
  if (may_have_new_processes()) find_processes();
  constexpr std::uint64_t refreshes_between_names = 10;
  const bool first = refreshes_ == 0;
  const bool read_names = refreshes_++ % refreshes_between_names == 1;
  bool changed = false;
  std::map<pid_t, Task> found;
  for (const pid_t pid : processes_) {
    for (const pid_t tid : numbered_entries(fmt::format("/proc/{}/task", pid))) {
      const auto known = threads_.find(tid);
      const bool is_new = known == threads_.end();
      Task& task = found[tid] = is_new ? Task{pid, "", !first} : known->second;
      if (!is_new && !read_names) continue;
      const std::string name = thread_name(pid, tid);
      changed |= is_new || (!name.empty() && name != task.name);
      if (!name.empty()) task.name = name;
    }
  }
  if (changed || found.size() != threads_.size()) ++version_;
  threads_ = std::move(found);
  std::erase_if(processes_, [&](pid_t pid) { return !threads_.contains(pid); });
}

}  // namespace cs::kernel
