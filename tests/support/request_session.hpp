// A server whose requests cross threads, and whose figures can be worked out by hand.
//
// The acceptor begins a request every 20 ms. It is queued for 20 µs, and a worker then handles it in 100 µs.
// Five of the 1000 are slow, each in its own way.
#pragma once

#include "store/schema.hpp"
#include "store/session_builder.hpp"
#include "store/session_writer.hpp"

namespace cs::test {

class Requests {
 public:
  // By their numbers. The worker is asleep in another call while one is queued.
  enum Slow : std::uint16_t { synced = 200, queued = 100, locked = 300, unentered = 350, computing = 360 };

  static constexpr Nanos start_of(int number) { return (number + 1) * (20 * millisecond); }

  explicit Requests(const std::filesystem::path& path, bool has_switches = true) {
    builder_.set_info(store::info_key::stacks, "late");
    for (const char* name : {"acceptor", "worker-1", "worker-2", "janitor"}) {
      const ThreadId thread = builder_.add_thread(100, 100 + std::ssize(schedules_), name, has_switches);
      schedules_.push_back({thread,
                            builder_.stall_name(StallKind::preempted, name),
                            builder_.stall_name(StallKind::blocked, name),
                            {},
                            {{0, Kind::running}}});
    }
    for (int number = 0; number < 1000; ++number) add_request(number);
    for (const store::Schedule& schedule : schedules_) {
      if (has_switches) builder_.add_schedule(schedule);
    }
    store::SessionWriter writer(path, store::IfExists::replace);
    writer.write(builder_.take_last_batch(start_of(1000)));
    writer.finish();
  }

 private:
  using Kind = store::Schedule::Kind;
  static constexpr ThreadId acceptor{0};
  static constexpr ThreadId worker_1{1};
  static constexpr ThreadId worker_2{2};
  static constexpr ThreadId janitor{3};
  static constexpr Nanos usual_queue_ns = 20 * microsecond;

  static StackRef stack_in(const char* function) {
    return std::make_shared<Stack>(
        Stack{{std::make_shared<Frame>(Frame{"work", "/bin/server", "server.cpp", 10}),
               std::make_shared<Frame>(Frame{function, "/bin/server", "server.cpp", 20})}});
  }

  void block(Wait wait) {
    std::vector<store::Schedule::Entry>& entries = schedules_.at(index_of(wait.thread)).entries;
    entries.insert(entries.end(), {{wait.during.from, Kind::blocked}, {wait.during.to, Kind::running}});
    builder_.add_wait(std::move(wait));
  }

  // 'handle' takes 90 µs, and then the inner scope 10 µs and `more_ns`. Returns those last.
  TimeRange handle(Course& course, ThreadId thread, const char* inner, Nanos more_ns) {
    const TimeRange during{now_ns_, now_ns_ + 100 * microsecond + more_ns};
    store::CallTrack& track = builder_.track(thread);
    track.begin(builder_.name(NameKind::scope, "handle"), during.from);
    track.begin(builder_.name(NameKind::scope, inner), during.from + 90 * microsecond);
    track.end(during.to);
    track.end(during.to);
    course.stretches.push_back({thread, during});
    now_ns_ = during.to;
    return {during.to - more_ns - microsecond, during.to - microsecond};
  }

  void add_request(int number) {
    Course course{builder_.name(NameKind::scope, "request"), {}, acceptor};
    const ThreadId last = number % 2 == 0 ? worker_2 : worker_1;
    now_ns_ = start_of(number) + usual_queue_ns;
    if (number == queued) {
      block({last,
             {now_ns_, now_ns_ + 9 * millisecond},
             {WaitKind::sleep, "nanosleep"},
             stack_in("make_report")});
      builder_.track(last).begin(builder_.name(NameKind::scope, "report"), now_ns_ - millisecond);
      builder_.track(last).end(now_ns_ + 9 * millisecond);
      now_ns_ += 10 * millisecond;
    } else if (number == locked) {
      const TimeRange during = handle(course, worker_1, "look up", 8 * millisecond);
      block({janitor, during, {WaitKind::sleep, "nanosleep"}, stack_in("evict")});
      block({.thread = worker_1,
             .during = during,
             .awaited = {WaitKind::mutex, "futex", "g_cache"},
             .stack = stack_in("look_up"),
             .holder = {{janitor, during}}});
      now_ns_ += usual_queue_ns;
    }
    const Nanos more_ns = number == synced      ? 12 * millisecond
                          : number == unentered ? 13 * millisecond
                          : number == computing ? 6 * millisecond
                                                : 0;
    const TimeRange more = handle(course, last, "log", more_ns);
    if (number == synced)
      block({last, more, {WaitKind::file_sync, "fsync", "app.log"}, stack_in("write_log")});
    for (Nanos time_ns = more.to; number == computing && time_ns > more.from; time_ns -= millisecond / 4)
      builder_.add_stack_sample({last, time_ns, millisecond / 4, stack_in("compress")});
    if (number == unentered) course.stretches.clear();
    builder_.track(last).add_unnested(course.name, start_of(number), now_ns_, std::nullopt, true);
    course.call = builder_.track(last).last_outlier();
    builder_.add_course(course);
  }

  store::SessionBuilder builder_;
  std::vector<store::Schedule> schedules_;
  Nanos now_ns_ = 0;
};

}  // namespace cs::test
