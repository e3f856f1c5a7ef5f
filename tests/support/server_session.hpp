// A server with no scopes, whose figures can be worked out by hand.
//
// It runs for 4 s. worker-1 and worker-2 each take a turn of `usual_ns` at the start of every 4 ms. At 2 s,
// worker-2 takes one of 41 ms in place of 11 usual ones: it waits for a mutex, which flusher holds in an
// fsync. flusher has that one turn, of 50 ms, and the main thread has one of 300 ms as it starts.
#pragma once

#include "store/schema.hpp"
#include "store/session_builder.hpp"
#include "store/session_writer.hpp"

namespace cs::test {

class Server {
 public:
  static constexpr Nanos length_ns = 4 * second;
  static constexpr TimeRange spike{2 * second, 2 * second + 41 * millisecond};

  struct Worker {
    ThreadId thread;
    NameId name;
    NameId pool;
    store::Schedule schedule;
  };

  // `first_tid` is the main thread's id. The workers have the next two, and flusher the one after those.
  explicit Server(std::int64_t first_tid = 100, Nanos usual_ns = 100 * microsecond)
      : pid_(first_tid), next_tid_(first_tid) {
    builder.set_info(store::info_key::command, "./server");
    builder.set_info(store::info_key::stacks, "late");
    for (const char* name : {"server", "worker-1", "worker-2", "flusher"}) add_thread(name);
    add_turn(0, {0, 300 * millisecond});
    for (Nanos time_ns = 0; time_ns < length_ns; time_ns += 4 * millisecond) {
      add_turn(1, {time_ns, time_ns + usual_ns});
      if (time_ns == spike.from)
        add_turn(2, spike, {spike.from + 50 * microsecond, spike.to - 50 * microsecond});
      if (!spike.contains(time_ns)) add_turn(2, {time_ns, time_ns + usual_ns});
    }
    const TimeRange locked{spike.from + 50 * microsecond, spike.to - 50 * microsecond};
    const TimeRange syncing{spike.from - 8 * millisecond, locked.to - 10 * microsecond};
    add_turn(3, {spike.to - 50 * millisecond, spike.to}, syncing);
    builder.add_wait({.thread = threads[2].thread,
                      .during = locked,
                      .awaited = {WaitKind::mutex, "futex", "g_cache"},
                      .stack = stack_of({{"serve", 20}, {"Cache<b>::get", 88}}),
                      .holder = Holder{threads[3].thread, locked}});
    builder.add_wait({.thread = threads[3].thread,
                      .during = syncing,
                      .awaited = {WaitKind::file_sync, "fsync", "/var/log/app.log"},
                      .stack = stack_of({{"flush_loop", 40}, {"Log::flush", 51}})});
    builder.add_wait({.thread = threads[0].thread,
                      .during = {300 * millisecond, length_ns},
                      .awaited = {WaitKind::poll, "epoll_wait", ""},
                      .stack = stack_of({{"main", 9}}),
                      .idle = true});
  }

  // Returns its place in `threads`.
  std::size_t add_thread(const std::string& name) {
    const std::int64_t tid = next_tid_++;
    const ThreadId thread = builder.add_thread(pid_, tid, name, true);
    const std::string label = fmt::format("{} ({})", name, tid);
    threads.push_back(
        {thread,
         builder.add_name({.kind = NameKind::turn, .text = turn_text(name, tid), .thread = thread}),
         builder.name(NameKind::pool, pool_text(name)),
         {thread, builder.stall_name(StallKind::preempted, label),
          builder.stall_name(StallKind::blocked, label)}});
    return threads.size() - 1;
  }

  void add_turn(std::size_t place, TimeRange during, TimeRange blocked = {0, 0}) {
    using Kind = store::Schedule::Kind;
    Worker& worker = threads.at(place);
    builder.add_turn({worker.name, worker.pool, worker.thread, during.from, during.length()});
    std::vector<store::Schedule::Entry>& entries = worker.schedule.entries;
    entries.push_back({during.from, Kind::running});
    if (!blocked.empty())
      entries.insert(entries.end(), {{blocked.from, Kind::blocked}, {blocked.to, Kind::running}});
    entries.push_back({during.to, Kind::blocked});
  }

  static StackRef stack_of(std::initializer_list<std::pair<const char*, std::uint32_t>> functions_and_lines) {
    Stack stack;
    for (const auto& [function, line] : functions_and_lines)
      stack.frames.push_back(std::make_shared<Frame>(Frame{function, "/bin/server", "/src/cache.cpp", line}));
    return std::make_shared<Stack>(std::move(stack));
  }

  store::Batch take_batch(Nanos now_ns) {
    add_schedules();
    return builder.take_batch(now_ns);
  }

  void save(const std::filesystem::path& path) {
    add_schedules();
    store::SessionWriter writer(path, store::IfExists::replace);
    writer.write(builder.take_last_batch(length_ns));
    writer.finish();
  }

  store::SessionBuilder builder;
  std::vector<Worker> threads;

 private:
  void add_schedules() {
    for (Worker& worker : threads) {
      builder.add_schedule(worker.schedule);
      worker.schedule.start_next();
    }
  }

  std::int64_t pid_;
  std::int64_t next_tid_;
};

}  // namespace cs::test
