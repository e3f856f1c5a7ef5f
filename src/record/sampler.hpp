// The thread that reads the counters, on deadlines that do not drift.
#pragma once

#include "counters/counter_set.hpp"
#include "counters/load_meter.hpp"
#include "record/doorbell.hpp"

#include <functional>
#include <thread>

namespace cs::record {

// What the sampler has found since it was last asked.
struct SamplerNews {
  struct Entry {
    CounterId counter{};  // its place in the set
    Nanos time_ns = 0;
    Nanos interval_ns = 0;
    counters::Reading reading;
  };

  struct Definition {
    Counter counter;
    std::optional<cyclescope::perf::Event> event;
    bool follows_leader = false;
  };

  std::vector<Definition> counters;  // every counter if any has changed, and otherwise none
  std::vector<Counter> noted;        // counters whose notes have grown since
  std::optional<counters::MachineLoad> load;
  std::vector<Entry> entries;
  std::map<pid_t, kernel::Task> threads;  // every thread if any has changed, and otherwise none
  std::int64_t missed_deadlines = 0;
  std::int64_t dropped_entries = 0;
};

class Sampler {
 public:
  // From now until `finish`, only the sampler uses `target`, `set` and `load`. `origin_ns` is
  // CLOCK_MONOTONIC_RAW at the session's start.
  Sampler(kernel::Target& target, counters::CounterSet& set, counters::LoadMeter& load, Nanos interval_ns,
          Nanos origin_ns);
  ~Sampler();
  Sampler(const Sampler&) = delete;
  Sampler& operator=(const Sampler&) = delete;

  // Has the sampler's thread change the set.
  void change_counters(std::function<void(counters::CounterSet&)> change);

  // The current interval ends at once, and no samples are reported during a pause.
  void set_paused(bool paused);
  SamplerNews take_news();

  // Stops the thread, and reads the meters one last time. `usage` is that of a launched command that has
  // ended.
  void finish(const std::optional<rusage>& usage);

 private:
  void run();
  void refresh();
  void sample();
  void announce_counters();
  void stop_thread();
  [[nodiscard]] Nanos now_ns() const;

  kernel::Target& target_;
  counters::CounterSet& set_;
  counters::LoadMeter& load_;
  Nanos interval_ns_;
  Nanos origin_ns_;
  std::vector<std::optional<Nanos>> last_read_ns_;  // empty for a member with no meter
  // The samples of one round of the meters. It is a member so that its memory is reused.
  std::vector<SamplerNews::Entry> entries_;
  Nanos next_refresh_ns_ = 0;
  bool paused_ = false;
  std::uint64_t announced_version_ = 0;

  std::mutex mutex_;
  Doorbell wake_;
  bool stopping_ = false;
  std::vector<std::function<void(counters::CounterSet&)>> changes_;
  SamplerNews news_;
  std::thread thread_;
};

}  // namespace cs::record
