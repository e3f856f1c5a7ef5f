// Each thread's turns, nested calls, waits and scheduler states, merged to about a pixel.
#pragma once

#include "model/waits.hpp"
#include "query/timeline.hpp"
#include "query/worst.hpp"

namespace cs::query {

struct CallBar {
  TimeRange during;
  std::optional<NameId> name;  // empty if calls of several names were merged
  ThreadId thread{};
  std::int64_t calls = 1;
  bool open = false;  // it has not ended
  // The bars of spans and their stretches have colours of their own, by number. A scope's is that of its
  // name.
  std::optional<std::uint32_t> colour{};
  std::optional<WorstCall> stretch_of{};  // the span, if this is one stretch
};

// Leads from where a span began to its first stretch, or from one stretch to the next.
struct SpanArrow {
  struct End {
    std::size_t lane = 0;
    std::optional<std::size_t> row;  // empty where the span began
    Nanos time_ns = 0;
  };
  WorstCall span;
  std::uint32_t colour = 0;
  End from;
  End to;
};

// The shares of a column in which the thread's state is known, and in which it was off its CPU.
struct StateColumn {
  float known = 0;
  float preempted = 0;
  float blocked = 0;
  std::int32_t faults = 0;
};

struct StallBar {
  TimeRange during;
  bool blocked = false;
};

struct ThreadLane {
  static constexpr std::size_t max_depths = 48;
  Thread thread;
  std::vector<std::vector<CallBar>>
      rows;                         // of stretches, of calls by depth, and of spans; each in order of time
  std::vector<StateColumn> states;  // none if the kernel's records are not there
  std::vector<StallBar> stalls;     // only those that are wide enough to point at
  std::vector<Event> events;
  std::int64_t deeper = 0;  // how many calls are too deep to have a row
  std::vector<CallBar> turns;
  std::vector<Wait> waits;  // only those that are wide enough to point at, in order of time
  std::size_t stretch_rows = 0;
  std::size_t span_rows = 0;
};

struct CallLanes {
  TimeRange range{0, 0};
  std::vector<ThreadLane> lanes;  // in order of thread id, but for holders that stand after their waiters
  std::size_t left_out = 0;       // how many threads have yet to be scrolled to
  bool coarse = false;            // calls were not told apart, and a greater View::effort would do that
  std::size_t scrolled = 0;       // as asked, but no further than the last thread
  std::size_t passed = 0;         // how many threads have been scrolled past
  std::vector<SpanArrow> arrows{};
};

// Where the user has gone among the threads.
struct LaneVisit {
  // It brings in so many more threads, which push out the first lanes once there are as many as may be.
  std::size_t scrolled = 0;
  std::optional<ThreadId> thread{};  // it gets a lane too
};

// Makes lanes for the busiest threads, for `wanted` whether or not it is among them, and for a few holders of
// what they wait for.
CallLanes call_lanes(Session& session, const View& view, std::size_t most_threads,
                     std::optional<ThreadId> wanted, const LaneVisit& visit = {});

// Calls of a live session that have been open for unusually long, the innermost of each thread.
std::vector<OpenCalls> hanging_calls(Session& session);

}  // namespace cs::query
