// A session of one thread, written call by call with a made-up clock.
#pragma once

#include "store/session_builder.hpp"
#include "store/session_writer.hpp"

#include <functional>

namespace cs::test {

class Script {
 public:
  static constexpr std::int64_t tid = 100;

  // It spends `own_ns` after what is inside it. Returns its start.
  Nanos call(
      std::string_view name, Nanos own_ns, const std::function<void()>& inside = [] {}) {
    const Nanos start_ns = ++now_ns;
    builder.track(thread).begin(builder.name(NameKind::scope, name), start_ns);
    inside();
    builder.track(thread).end(now_ns += own_ns);
    return start_ns;
  }

  void repeat(int calls, std::string_view name, Nanos duration_ns) {
    for (; calls > 0; --calls) call(name, duration_ns);
  }

  // The kernel's records of the thread.
  void watch(std::vector<store::Schedule::Entry> entries) {
    builder.update_thread({thread, tid, tid, "main", true});
    builder.add_schedule({thread,
                          builder.stall_name(StallKind::preempted, "main"),
                          builder.stall_name(StallKind::blocked, "main"),
                          {},
                          std::move(entries)});
  }

  void save(const std::filesystem::path& path) {
    store::SessionWriter writer(path, store::IfExists::replace);
    writer.publish();
    writer.write(builder.take_last_batch(now_ns + 1));
    writer.finish();
  }

  store::SessionBuilder builder;
  ThreadId thread = builder.add_thread(tid, tid, "main");
  Nanos now_ns = 0;
};

}  // namespace cs::test
