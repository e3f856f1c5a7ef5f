#include "record/thread_finder.hpp"

#include "kernel/proc_file.hpp"
#include "record/arena/shared_arena.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace cs::record {

using kernel::PidNamespace;

ThreadFinder::Process& ThreadFinder::process(pid_t pid) {
  const auto [entry, added] = processes_.try_emplace(pid);
  Process& process = entry->second;
  if (!added) return process;
  process.pid_namespace = kernel::pid_namespace_of(pid);
  if (process.pid_namespace == ours_) {
    process.inner_pid = pid;
  } else if (process.pid_namespace != PidNamespace::unknown) {
    process.inner_pid = kernel::inner_ids_of(pid, pid).value_or(kernel::InnerIds()).pid;
  }
  return process;
}

void ThreadFinder::survey() {
  const std::vector<pid_t> all = kernel::numbered_entries("/proc");
  std::erase_if(processes_, [&](const auto& entry) { return !std::ranges::binary_search(all, entry.first); });
  for (const pid_t pid : all) process(pid);
}

std::optional<ThreadFinder::Key> ThreadFinder::find_in(pid_t pid, const ProbedThread& thread) {
  Process& known = process(pid);
  if (known.inner_pid != thread.ids.pid) return std::nullopt;
  if (thread.pid_namespace != PidNamespace::unknown) {
    if (known.pid_namespace != thread.pid_namespace) return std::nullopt;
  } else if (known.arena != thread.arena) {
    // The recorder maps the arena too, and may be the first process of its own namespace.
    if (pid == getpid() || !maps_arena(pid, thread.arena)) return std::nullopt;
    known.arena = thread.arena;
  }
  const auto is_it = [&](pid_t tid) {
    return kernel::inner_ids_of(pid, tid) == thread.ids &&
           kernel::pid_namespace_of(tid) == known.pid_namespace;
  };
  if (known.pid_namespace == ours_)
    return is_it(thread.ids.tid) ? std::optional(Key{pid, thread.ids.tid}) : std::nullopt;

  for (const auto& [tid, inner_tid] : known.inner_tids) {
    if (inner_tid == thread.ids.tid && is_it(tid)) return Key{pid, tid};
  }
  std::vector<pid_t> tids = kernel::numbered_entries(fmt::format("/proc/{}/task", pid));
  std::erase_if(known.inner_tids,
                [&](const auto& entry) { return !std::ranges::binary_search(tids, entry.first); });
  std::ranges::reverse(tids);  // It is likely to be the newest.
  for (const pid_t tid : tids) {
    const auto [entry, added] = known.inner_tids.try_emplace(tid);
    if (added) entry->second = kernel::inner_ids_of(pid, tid).value_or(kernel::InnerIds()).tid;
    if (entry->second == thread.ids.tid && is_it(tid)) return Key{pid, tid};
  }
  return std::nullopt;
}

std::vector<ThreadFinder::Key> ThreadFinder::find_alive(const ProbedThread& thread) {
  if (const auto now = std::chrono::steady_clock::now(); now - emptied_at_ > std::chrono::seconds(10)) {
    processes_.clear();
    emptied_at_ = now;
  }
  std::vector<Key> found;
  const auto search = [&] {
    for (const auto& entry : processes_) {
      if (const std::optional<Key> key = find_in(entry.first, thread)) found.push_back(*key);
    }
  };
  // Listing /proc is most of the cost, and is left out where no new process could change the answer.
  if (thread.pid_namespace != PidNamespace::unknown) {
    search();
  } else if (process(thread.ids.pid).pid_namespace == ours_) {
    if (const std::optional<Key> key = find_in(thread.ids.pid, thread)) found.push_back(*key);
  }
  if (found.empty()) {
    survey();
    search();
  }
  return found;
}

std::optional<ThreadFinder::Key> ThreadFinder::find_noted(const ProbedThread& thread) const {
  const bool is_told = thread.pid_namespace != PidNamespace::unknown;
  if (!is_told && noted_.empty()) return Key{thread.ids.pid, thread.ids.tid};
  std::vector<Key> found;
  for (const auto& [key, noted] : noted_) {
    if (noted.ids == thread.ids && (!is_told || noted.pid_namespace == thread.pid_namespace))
      found.push_back(key);
  }
  if (!is_told && found.empty()) return Key{thread.ids.pid, thread.ids.tid};
  // Among several namespaces, the one thread that was noted may be the twin of one that was too quick for
  // that.
  const bool may_be_a_twin = !is_told && std::ranges::any_of(noted_, [this](const auto& entry) {
    return entry.second.pid_namespace != noted_.begin()->second.pid_namespace;
  });
  return found.size() == 1 && !may_be_a_twin ? std::optional(found.front()) : std::nullopt;
}

std::optional<ThreadFinder::Key> ThreadFinder::find(const ProbedThread& thread) {
  if (thread.pid_namespace == ours_) return Key{thread.ids.pid, thread.ids.tid};
  const std::vector<Key> alive = thread.has_died ? std::vector<Key>() : find_alive(thread);
  if (alive.empty()) return find_noted(thread);
  if (alive.size() == 1) return alive.front();
  twins_.insert(thread.ids);
  return std::nullopt;
}

void ThreadFinder::note(Key key) {
  const auto [pid, tid] = key;
  if (pid == tid) processes_.erase(pid);
  const PidNamespace theirs = process(pid).pid_namespace;
  if (theirs == ours_ || theirs == PidNamespace::unknown) return;
  const std::optional<kernel::InnerIds> ids = kernel::inner_ids_of(pid, tid);
  if (!ids) return;
  for (const auto& [other_key, other] : noted_) {
    if (other.ids == *ids && other.pid_namespace != theirs &&
        kernel::inner_ids_of(other_key.first, other_key.second))
      twins_.insert(*ids);
  }
  noted_.insert_or_assign(key, Noted{theirs, *ids});
}

void ThreadFinder::forget(Key key) {
  if (const auto noted = noted_.extract(key)) twins_.erase(noted.mapped().ids);
  if (key.first == key.second) processes_.erase(key.first);
}

}  // namespace cs::record
