// Where format 1 differs from today's. Such a session is read as it is, and never rewritten.
#pragma once

#include "model/records.hpp"

#include <array>
#include <map>
#include <span>
#include <vector>

namespace cs::store::format_1 {

// It has no table that names them.
inline constexpr std::array streams{"info",       "names",     "threads", "counters", "formulas",
                                    "budgets",    "bookmarks", "calls",   "folds",    "scope-totals",
                                    "open-calls", "schedules", "gaps",    "events",   "samples",
                                    "summaries",  "losses"};

// A stall's kind is the start of its name, and has no column.
inline constexpr const char* select_names =
    "SELECT id, version, kind, name, file, line, thread, CASE WHEN kind != 'stall' THEN NULL"
    " WHEN name GLOB 'blocked*' THEN 'blocked' ELSE 'preempted' END FROM names WHERE version > ? ORDER BY "
    "+id";

// A thread has one id for its calls and events, and a watched one for its schedules. Only the numbers that
// the kernel gave the thread tie the two together.
class ThreadPairs {
 public:
  explicit ThreadPairs(std::span<const Thread> threads) {
    for (const Thread& thread : threads) {
      if (thread.watched) watched_[{thread.pid, thread.tid}].push_back(thread.id);
    }
  }

  // There are several, oldest first, if the kernel used the numbers again.
  [[nodiscard]] std::vector<ThreadId> watched_ids_of(const Thread& thread) const {
    const auto found = watched_.find({thread.pid, thread.tid});
    return found == watched_.end() ? std::vector<ThreadId>() : found->second;
  }

 private:
  std::map<std::pair<std::int64_t, std::int64_t>, std::vector<ThreadId>> watched_;
};

}  // namespace cs::store::format_1
