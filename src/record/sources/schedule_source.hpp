// The kernel's records of context switches and page faults, as a schedule for each thread.
#pragma once

#include "kernel/perf_records.hpp"
#include "record/source.hpp"

namespace cs::record {

class ScheduleSource final : public Source {
 public:
  // So many threads of a session get stall names of their own. Later ones share them by the thread's name, up
  // to as many again, and the rest are 'other threads'.
  static constexpr std::size_t max_threads_told_apart = 256;

  // `threads` are those that are there at the start. Unless `records` keeps them all, this just empties its
  // rings, and counts the losses.
  ScheduleSource(SourceContext& context, std::shared_ptr<kernel::PerfRecords> records,
                 const std::map<pid_t, kernel::Task>& threads);

  // `follower` gets the records after each read. Their threads are in the thread table by then.
  using Follower = std::function<void(const kernel::PerfRecords::Taken&)>;
  void set_follower(Follower follower) { follower_ = std::move(follower); }

  void read(Nanos now_ns) override;
  void flush(Nanos now_ns) override;
  // In a pause it follows only which threads there are.
  void set_paused(bool paused) override;
  // Stalls that have not ended become unfinished.
  void finish(const std::optional<Exit>& exit) override;
  [[nodiscard]] int wake_fd() const override { return records_->filling_fd(); }
  void woken() override { records_->reset_filling_fd(); }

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

  void add(const kernel::PerfRecord& record);
  void count_lost(const kernel::PerfRecord& record);
  void note_size();
  void note_wider_reach(const kernel::Reach& reach);
  void note_detachment(const kernel::PerfRecord& record);
  Watched& watch(pid_t pid, pid_t tid, const std::string& name);
  void add_entry(Watched& watched, store::Schedule::Entry entry);
  void rename(Watched& watched, ThreadTable::Key key, std::string name);
  void name_stalls(Watched& watched);
  void forget_states(Nanos time_ns);
  void note_loss(const kernel::PerfRecord& record);
  [[nodiscard]] Nanos time_of(Nanos clock_ns) const {
    return std::max<Nanos>(clock_ns - context_.timebase.origin_ns(), 0);
  }

  SourceContext& context_;
  store::SessionBuilder& builder_;
  std::shared_ptr<kernel::PerfRecords> records_;
  Follower follower_;
  std::map<int, bool> lost_in_a_pause_;  // by CPU, of its latest loss
  std::unordered_map<pid_t, Watched> threads_;
  std::size_t told_apart_ = 0;
  std::set<std::string> shared_names_;
  TimeRange lost_{0, 0};  // the latest loss; entries from its time that come after it are left out
  bool paused_ = false;
};

}  // namespace cs::record
