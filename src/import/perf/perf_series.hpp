// Lays perf's intervals and reports end to end on one axis, as samples.
#pragma once

#include "import/imported_session.hpp"
#include "import/perf/perf_reading.hpp"

#include <map>
#include <set>

namespace cs::importing {

class PerfSeries {
 public:
  explicit PerfSeries(ImportedSession& session) : session_(session) {}

  void add(PerfReading reading);
  // The latest reading, or null if it has been written and can no longer be changed.
  PerfReading* last() { return waiting_.empty() ? nullptr : &waiting_.back(); }
  [[nodiscard]] bool empty() const { return waiting_.empty() && series_.empty(); }
  void set_elapsed(Nanos elapsed_ns) { elapsed_ns_ = elapsed_ns; }
  // What a title says of the report that follows it.
  void set_of_machine(bool is_of_machine) { is_of_machine_ = is_of_machine; }

  // Whether the reading is of an event that the intervals or reports before it did not have.
  [[nodiscard]] bool is_stranger(const PerfReading& reading) const;

  // Says that a line of the interval that ends at this time could not be read.
  void add_damaged(Nanos time_ns);

  // These are for a title, and for '# started on'. What follows either is one report, even if events repeat.
  void begin_report();
  void begin_run();

  // Returns whether there was any reading.
  bool finish();

 private:
  struct Series {
    CounterId id{};
    std::map<std::string, CounterId> instances{};
    bool has_value = false;
    bool unsupported = false;
    bool missed_turns = false;
    bool on_unused_core = false;
    bool is_sum = false;  // over the types of core
  };

  // For each instance, the types of core on which anything was counted.
  using UsedCores = std::map<std::string_view, std::set<std::string_view>>;

  void end_report();
  void end_interval();
  [[nodiscard]] bool is_summary() const;
  void write(std::span<const PerfReading> readings, Nanos interval_ns);
  void write_counter(Series& series, std::span<const PerfReading* const> parts, Nanos interval_ns,
                     const UsedCores& used);
  Series& series_for(const PerfReading& reading, int copy);

  ImportedSession& session_;
  std::vector<PerfReading> waiting_;
  std::optional<Nanos> elapsed_ns_;
  std::map<std::pair<std::string, int>, Series> series_;  // by event, and which of its copies
  Nanos now_ns_ = 0;
  std::optional<Nanos> run_ns_;      // the last time of a run of intervals that has not ended
  std::optional<Nanos> damaged_ns_;  // the last interval that is known only from a damaged line
  bool headed_ = false;              // a title or '# started on' came before the waiting readings
  std::optional<bool> is_of_machine_;
  std::int64_t reports_ = 0;
};

}  // namespace cs::importing
