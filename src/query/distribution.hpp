// How a subject's durations or samples are spread over a range.
#pragma once

#include "model/table.hpp"
#include "query/causes.hpp"
#include "query/subject.hpp"

namespace cs::query {

struct Distribution {
  std::optional<Subject> subject;
  Histogram histogram;
  std::string unit;
  std::int64_t folded = 0;
  bool estimated = false;
  std::optional<double> p50;
  std::optional<double> p99;
  std::optional<double> p999;
  std::optional<double> worst;
  std::string why_empty;

  Table worst_rows;                // the 'worst' table, or a counter's highest samples in the same shape
  std::vector<Explanation> calls;  // one for each row, if the subject is timed
  std::vector<Sample> highest;     // one for each row, if the subject is a counter
  std::optional<Bins> picked;      // the rows are the first calls with these durations, in place of the worst

  [[nodiscard]] bool is_timed() const { return subject && subject->is_timed(); }
};

// Reads a timed subject's histogram and percentiles, and none of its calls.
Distribution read_shape(Session& session, const Subject& subject, TimeRange range);
// Also lists the worst calls or the highest samples, or else calls with the `picked` durations.
Distribution read_distribution(Session& session, const Subject& subject, TimeRange range,
                               std::optional<Bins> picked);

// The report's 'histogram' table. A counter's has the columns low and high, since its values are not times.
Table histogram_table(const Distribution& distribution);

}  // namespace cs::query
