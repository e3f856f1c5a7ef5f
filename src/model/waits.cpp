#include "model/waits.hpp"

#include <fmt/format.h>

#include <map>

namespace cs {

std::string Awaited::word() const {
  constexpr std::array words{"mutex",     "rwlock", "condition", "semaphore", "join",
                             "futex",     "sleep",  "poll",      "file-read", "file-write",
                             "file-sync", "socket", "pipe",      "child",     "page-in"};
  if (kind == WaitKind::gil) return "gil";
  return kind == WaitKind::system_call ? system_call : words.at(index_of(kind));
}

std::vector<std::vector<std::size_t>> find_deadlocks(std::span<const Wait> waits) {
  constexpr Nanos youngest_ns = 100 * millisecond;
  struct Stuck {
    std::size_t place;
    ThreadId holder;
  };
  std::map<ThreadId, Stuck> stuck;
  for (std::size_t place = 0; place < waits.size(); ++place) {
    const Wait& wait = waits[place];
    if (wait.open && wait.holder && !wait.has_timeout && wait.holder->during.to == wait.during.to &&
        wait.holder->during.length() >= youngest_ns)
      stuck[wait.thread] = {place, wait.holder->thread};
  }
  std::vector<std::vector<std::size_t>> cycles;
  while (!stuck.empty()) {
    std::vector<std::size_t> path;
    ThreadId thread = stuck.begin()->first;
    while (const auto next = stuck.extract(thread)) {
      path.push_back(next.mapped().place);
      thread = next.mapped().holder;
    }
    const auto start =
        std::ranges::find(path, thread, [&](std::size_t place) { return waits[place].thread; });
    if (start != path.end()) cycles.emplace_back(start, path.end());
  }
  return cycles;
}

std::string turn_text(std::string_view thread_name, std::int64_t tid) {
  return fmt::format("turn: {} ({})", thread_name.empty() ? "thread" : thread_name, tid);
}

std::string pool_text(std::string_view thread_name) {
  if (thread_name.empty()) thread_name = "thread";
  const std::string_view stem = thread_name.substr(0, thread_name.find_last_not_of("0123456789") + 1);
  return fmt::format("turn: {}{} (*)", stem, stem == thread_name ? "" : "*");
}

}  // namespace cs
