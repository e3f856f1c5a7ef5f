// A source is one input of the recorder. It is asked for what has happened, and adds that to the session's
// streams. Each has a file in record/sources, and the collector knows none of them by name.
#pragma once

#include "base/clocks.hpp"
#include "record/child.hpp"
#include "record/thread_table.hpp"
#include "record/timebase.hpp"

#include <set>

namespace cs::record {

// What the sources of one recording share. Only the collector's thread uses it.
struct SourceContext {
  explicit SourceContext(Timebase start) : timebase(std::move(start)) {}

  [[nodiscard]] Nanos now_ns() const { return raw_clock_ns() - timebase.origin_ns(); }

  Timebase timebase;
  store::SessionBuilder builder{timebase.line()};
  ThreadTable threads{builder};
  std::set<pid_t> processes;           // that are being recorded, as the counters last saw them
  std::int64_t deadlocks = 0;          // that have been found so far
  Nanos unread_from_ns = end_of_time;  // where the reading of a flood has come to, which no batch goes beyond
  // For a source that cannot wait for the next batch. It may call the `flush` of every source.
  std::function<void()> write_batch = [] {};
};

class Source {
 public:
  Source() = default;
  virtual ~Source() = default;
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;

  // A launched command has just been let go.
  virtual void start() {}
  // Takes in what has happened up to `now_ns`. It is called every 10 to 100 ms, in a pause too.
  virtual void read(Nanos now_ns) = 0;
  // A batch is about to be taken, so this hands the builder all that it has been holding.
  virtual void flush(Nanos now_ns) = 0;
  // Nothing that happens in a pause goes into the session.
  virtual void set_paused(bool paused) = 0;
  // Reads the rest. `exit` is that of a recorded command that has ended.
  virtual void finish(const std::optional<Exit>& exit) = 0;
  // Does the last work that may take long, once the session's end has been fixed.
  virtual void complete(Nanos /*end_ns*/) {}

  // Whether it has to be read every 10 ms. Waking is most of the cost of a recording in which none has.
  [[nodiscard]] virtual bool is_busy() const { return false; }
  // A source that has to keep up with the program more closely than that says when it wants `glance` called,
  // between two reads.
  [[nodiscard]] virtual Nanos next_glance_ns() const { return end_of_time; }
  virtual void glance(Nanos /*now_ns*/) {}
  // A descriptor that turns readable when it cannot wait for its next turn, or -1. `woken` resets it.
  [[nodiscard]] virtual int wake_fd() const { return -1; }
  virtual void woken() {}
};

struct Sources {
  std::unique_ptr<SourceContext> context;
  std::vector<std::unique_ptr<Source>> list;  // they are called in this order
};

}  // namespace cs::record
