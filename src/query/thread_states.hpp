// What the scheduler did with a thread in any stretch of time, and who ran in its place.
#pragma once

#include "query/durations.hpp"

namespace cs::query {

// What they leave of the stretch is unknown.
struct StateTimes {
  Nanos on_cpu_ns = 0;
  Nanos preempted_ns = 0;
  Nanos blocked_ns = 0;
};

// Adds the thread's time in the range.
void add_state_times(Session& session, ThreadId thread, TimeRange range, StateTimes& times);

// Who had the CPU while a thread was preempted.
struct Rival {
  std::optional<ThreadId> thread;  // empty if the program's threads had it for half of the time at most
  bool among_others = false;       // they had it for longer, but none of them alone did
  bool is_hypervisor = false;
  bool operator==(const Rival&) const = default;
};

// Empty if the thread was not preempted in the range, or there are too many context switches to go through.
std::optional<Rival> rival_of(Session& session, ThreadId thread, TimeRange range);

}  // namespace cs::query
