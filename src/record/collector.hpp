// Gathers all that a target gives, from its probes, its counters and the kernel, into a session.
#pragma once

#include "record/arena/arena_reader.hpp"
#include "record/counter_log.hpp"
#include "record/program.hpp"
#include "record/schedule_log.hpp"
#include "record/store_thread.hpp"
#include "record/totals.hpp"

#include <list>

namespace cs::record {

class Collector {
 public:
  // Opens the counters, and then starts the program. `arena` is null if there is no probe to read yet.
  Collector(const Options& options, std::span<const counters::Request> requests, Program& program,
            std::unique_ptr<SharedArena> arena, store::SessionWriter& writer);

  // These two throw Error if the session cannot be written.
  void collect();
  void finish(const std::optional<Exit>& exit, const char* ended_by);

  void set_paused(bool paused);

  // How long the rings can be left alone.
  [[nodiscard]] Nanos patience_ns() const;
  // Null if the kernel's records are not read. It says when they cannot wait that long.
  [[nodiscard]] const kernel::PerfRecords* records() const { return records_.get(); }
  [[nodiscard]] Nanos now_ns() const;
  [[nodiscard]] const Totals& totals() const { return totals_; }
  [[nodiscard]] const std::set<pid_t>& processes() const { return processes_; }

  void change_counters(std::function<void(counters::CounterSet&)> change) {
    sampler_->change_counters(std::move(change));
  }

 private:
  Timebase open_counters_and_start_clock(std::span<const counters::Request> requests);
  [[nodiscard]] bool has_probes() const;
  void drain();
  void count_lost(const kernel::PerfRecord& record);
  void note_pause(Nanos until_ns);
  void read_sampler();
  void attach_to_new_probes();
  void store(store::Batch batch);

  bool attached_;
  bool counts_command_;
  kernel::Target target_;
  std::string why_no_causes_;
  std::unique_ptr<kernel::PerfRecords> records_;
  counters::CounterSet set_;
  Timebase timebase_;
  store::SessionBuilder builder_{timebase_.line()};
  EventSorter events_{builder_};
  CountedCalls counted_;
  CounterLog counter_log_{builder_, counted_};
  std::optional<ScheduleLog> schedules_;
  std::list<ArenaReader> arenas_;
  std::unique_ptr<Sampler> sampler_;
  std::unique_ptr<StoreThread> store_;

  std::set<pid_t> processes_;
  std::set<ino_t> refused_arenas_;
  std::exception_ptr failure_;
  std::optional<Nanos> paused_at_ns_;
  std::map<int, bool> lost_in_a_pause_;  // of each CPU's latest loss of kernel records
  Totals totals_;
  Nanos next_batch_ns_ = 0;
  Nanos next_survey_ns_ = 0;
};

}  // namespace cs::record
