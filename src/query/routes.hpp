// Which thread was working for a call at each moment of it.
#pragma once

#include "query/durations.hpp"
#include "store/streams/courses.hpp"
#include "store/streams/stacks.hpp"

#include <span>

namespace cs::query {

struct Route {
  // In order, and with no overlaps. A call that stayed on its thread has one, of its whole length.
  std::vector<Stretch> stretches;
  // All of a span's stretches, in order of start. Those of different threads may overlap.
  std::vector<Stretch> entered{};
  std::optional<Nanos> queued_ns{};  // the time outside them, for a span that was entered
  std::string why_unknown{};
  std::optional<ThreadId> first_thread{};  // of a span that has a course

  [[nodiscard]] bool is_known() const { return why_unknown.empty(); }
};

// For one snapshot.
class Routes {
 public:
  explicit Routes(Session& session) : session_(session), reader_(session) {}

  Route of(const Call& call);

 private:
  std::vector<Stretch> way_through(const Call& call, std::vector<Stretch> entered);
  std::vector<TimeRange> work_in(const Stretch& stretch);

  Session& session_;
  store::CourseReader reader_;
  std::optional<store::StackReader> stacks_;
};

// From the start of each thread's first stretch to the end of its last. They are in order.
std::map<ThreadId, TimeRange> extents_by_thread(std::span<const Stretch> stretches);

// Calls `visit(const Stretch&)` for each of the thread's stretches that touches `extent`. They are in order,
// and have no overlaps.
template <typename Visit>
void for_each_touching(std::span<const Stretch> stretches, ThreadId thread, TimeRange extent, Visit visit) {
  for (auto each = std::ranges::partition_point(
           stretches, [&](const Stretch& one) { return one.during.to < extent.from; });
       each != stretches.end() && each->during.from < extent.to; ++each) {
    if (each->thread == thread) visit(*each);
  }
}

// A time between two of a span's stretches, or at one of its ends.
struct QueueWait {
  TimeRange during;
  std::optional<ThreadId> previous;
  std::optional<ThreadId> next;
};

// The one that was most of the call's time in a queue, if there is one.
std::optional<QueueWait> main_queue_wait(const Route& route, TimeRange call);

// ", until worker (4242) took it up", for that wait.
std::string queue_words(const Session& session, const Route& route, TimeRange call);

}  // namespace cs::query
