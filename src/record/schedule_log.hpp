// Puts the kernel's context switches and page faults into the session, thread by thread.
#pragma once

#include "kernel/perf_records.hpp"
#include "store/session_builder.hpp"

namespace cs::record {

class ScheduleLog {
 public:
  // In a whole session. The stalls of later threads go together by the threads' names, up to as many again.
  static constexpr std::size_t max_threads_told_apart = 256;

  // `origin_ns` is CLOCK_MONOTONIC_RAW at the session's start.
  ScheduleLog(store::SessionBuilder& builder, Nanos origin_ns, const std::map<pid_t, kernel::Task>& threads);

  void add(const kernel::PerfRecord& record);
  // Until `resume`, it follows only which threads there are.
  void pause(Nanos now_ns);
  void resume() { paused_ = false; }
  // Hands what it has to the builder.
  void flush();
  // Stalls that have not ended become unfinished.
  void finish();

 private:
  struct Watched {
    Thread thread;
    store::Schedule schedule;
    store::Schedule::Entry latest;  // that was not a fault
    Nanos latest_ns = 0;
    std::uint64_t fault_address = 0;
    bool has_names = false;
    bool has_own_names = false;
  };

  Watched& watch(pid_t pid, pid_t tid, const std::string& name);
  void add_step(Watched& watched, store::Schedule::Entry step);
  void name_stalls(Watched& watched);
  void forget_states(Nanos time_ns);
  void note_loss(const kernel::PerfRecord& record);
  [[nodiscard]] Nanos time_of(Nanos clock_ns) const { return std::max<Nanos>(clock_ns - origin_ns_, 0); }

  store::SessionBuilder& builder_;
  Nanos origin_ns_;
  std::unordered_map<pid_t, Watched> threads_;
  std::size_t told_apart_ = 0;
  std::set<std::string> shared_names_;
  TimeRange lost_{0, 0};  // the latest loss; steps from its time that come after it are left out
  bool paused_ = false;
};

}  // namespace cs::record
