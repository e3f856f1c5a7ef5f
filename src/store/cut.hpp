// How streams copy a range of one session into another, which is called an excerpt.
#pragma once

#include "store/session.hpp"
#include "store/session_builder.hpp"
#include "store/stream.hpp"

#include <functional>

namespace cs::store {

// What a stream does at each stage of an excerpt. It leaves out those in which it has no part. Each is called
// within a snapshot of the session.
struct Cutter {
  // Returns an earlier time if a record that ends in the range began before `origin_ns`.
  std::function<Nanos(Nanos origin_ns)> reach_back;
  std::function<void()> start;
  // The parts of the range come in order.
  std::function<void(TimeRange part)> copy;
  // The call at `place` has just been copied, and is the last call of `track`.
  std::function<void(CallPlace place, CallTrack& track)> copy_with_call;
  std::function<void()> finish;
};

// One excerpt in the making. Names, threads and counters keep their ids.
struct Cut {
  Cut(Session& from, TimeRange wanted) : session(from), range(wanted), origin_ns(wanted.from) {}

  Session& session;
  TimeRange range;
  Nanos origin_ns;  // the time in the session at which the excerpt's own time starts
  SessionBuilder builder;
  std::vector<Cutter> cutters;

  [[nodiscard]] TimeRange shifted(TimeRange during) const {
    during = during.within({origin_ns, range.to});
    return {during.from - origin_ns, during.to - origin_ns};
  }
  // Throws Error if the session has no such name, for which the builder would make room.
  [[nodiscard]] NameId checked(NameId name) const { return session.name(name).id; }
};

}  // namespace cs::store
