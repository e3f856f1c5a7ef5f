// Adds up a session from its summaries, which --max-size only ever merges. So no total goes down.
#pragma once

#include "metrics/opened_session.hpp"
#include "metrics/reading.hpp"
#include "metrics/selection.hpp"

namespace cs::metrics {

// It remembers the sums of what lies hours back, so that a reading takes no longer as the session grows.
class Totals {
 public:
  explicit Totals(std::size_t max_names) : max_names_(max_names) {}

  // It takes its own snapshots, and leaves out the tails.
  Reading read(OpenedSession& opened);

 private:
  struct Settled {
    std::string recording;
    Nanos until_ns = 0;
    std::map<NameId, Durations> durations;
    std::map<CounterId, SampleSummary> samples;
  };

  bool settle_next_bucket(store::Session& session);
  void read_timed(store::Session& session, const Selection& selection, Reading& reading);
  CounterReading read_counter(store::Session& session, const Counter& counter);

  std::size_t max_names_;
  Settled settled_;
};

}  // namespace cs::metrics
