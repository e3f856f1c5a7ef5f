// What one scrape says of one session.
#pragma once

#include "metrics/durations.hpp"
#include "query/causes.hpp"

namespace cs::metrics {

// Of a scope's calls, or of a pool's turns.
struct TimedReading {
  Name name;
  Durations durations;
  std::optional<Outlier> recent_worst;
  std::int64_t folded = 0;  // these are not in `durations`
  std::optional<query::Tail> recent_tail;
};

struct CounterReading {
  Counter counter;
  std::optional<Number> value;  // a count's sum, or a gauge's latest sample
  std::optional<double> coverage;
};

struct LeftOut {
  std::int64_t scopes = 0;
  std::int64_t pools = 0;
  std::int64_t counters = 0;
  std::int64_t kinds_of_loss = 0;
  std::int64_t calls = 0;  // of those scopes
};

struct Reading {
  std::string file_name;  // after any links
  store::Progress progress;
  std::vector<TimedReading> timed;
  std::vector<CounterReading> counters;
  std::vector<Loss> losses;
  LeftOut left_out;
};

struct LabelledReading {
  std::string session;             // the path, as the user gave it
  std::optional<Reading> reading;  // empty if the file could not be read
};

}  // namespace cs::metrics
