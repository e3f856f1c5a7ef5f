// How one name's durations, or one counter's samples, are spread over a range.
#pragma once

#include "core/results.hpp"

namespace cs::ui {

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

  Table worst_rows;  // the 'worst' table, or a counter's highest samples in the same shape
  std::vector<query::Explanation> calls;  // one for each row, unless they are samples
  std::optional<query::Bins> picked;  // if the rows are the first calls of these durations, and not the worst

  [[nodiscard]] bool is_timed() const { return subject && subject->kind != Subject::Kind::counter; }
};

// These need a snapshot. The first leaves out the rows.
Distribution read_shape(store::Session& session, const Subject& subject, TimeRange range);
Distribution read_distribution(store::Session& session, const Subject& subject, TimeRange range,
                               std::optional<query::Bins> picked);

// As the 'histogram' table, with the columns low and high for a counter.
Table histogram_table(const Distribution& distribution);

}  // namespace cs::ui
