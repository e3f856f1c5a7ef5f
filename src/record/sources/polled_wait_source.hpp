// Waits and their holders, where perf events are refused. With no records of context switches it asks /proc
// about the threads in turn, so a wait's start and end are known only to about a millisecond.
#pragma once

#include "record/options.hpp"
#include "record/watch/watcher.hpp"

namespace cs::record {

class PolledWaitSource final : public Source {
 public:
  // `why` says why there are no records.
  PolledWaitSource(SourceContext& context, Watcher::CallsOf calls_of, const Options& options,
                   const std::string& why);

  void read(Nanos now_ns) override;
  [[nodiscard]] Nanos next_glance_ns() const override { return next_glance_ns_; }
  void glance(Nanos now_ns) override;
  void flush(Nanos now_ns) override { watcher_.flush(now_ns); }
  void set_paused(bool paused) override;
  void finish(const std::optional<Exit>& exit) override;
  void complete(Nanos end_ns) override { watcher_.finish(end_ns); }

 private:
  struct Polled {
    Nanos polled_ns = 0;
    Nanos moved_ns = 0;  // when it was last found to have run
    Nanos named_ns = 0;
    std::optional<kernel::SchedulerCounts> counts;
  };
  void find_threads(Nanos now_ns);
  void add_thread(pid_t pid, pid_t tid, Nanos now_ns);
  // Returns false if the thread has gone.
  bool poll(WatchedThread& thread, Polled& polled, Nanos now_ns);
  void note_move(WatchedThread& thread, Polled& polled, Nanos before_ns, Nanos now_ns);
  void poll_some(Nanos now_ns);

  SourceContext& context_;
  Watcher watcher_;
  std::map<pid_t, Polled> polled_;
  // Those in a wait that is not idle, and those that were polled at the last glance.
  std::set<pid_t> stalled_;
  pid_t next_in_turn_ = 0;
  Nanos next_glance_ns_ = 0;
  Nanos next_search_ns_ = 0;
  Nanos latest_move_ns_ = 0;
};

}  // namespace cs::record
