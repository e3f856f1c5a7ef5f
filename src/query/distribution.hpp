// How a subject's durations or samples are spread over a range.
#pragma once

#include "model/table.hpp"
#include "query/causes.hpp"
#include "query/subject.hpp"
#include "query/tag_cache.hpp"
#include "query/tag_split.hpp"

namespace cs::query {

struct DistributionRequest {
  Subject subject;
  TimeRange range;
  std::optional<Bins> picked{};  // lists calls with these durations in place of the worst
  // The next two apply only to a scope, and may make the answer decode its calls.
  std::vector<TagCondition> tags{};
  std::optional<std::string> split_key{};
};

struct Distribution {
  // Of all the subject's calls in the range, whatever the tags.
  struct Overall {
    std::optional<double> p50;
    std::optional<double> p99;
    std::optional<double> worst;
  };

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

  Overall overall;
  std::vector<TagCondition>
      tags;                   // the filter that the histogram, the percentiles and the rows have been through
  std::int64_t examined = 0;  // the calls that the filter chose from
  std::optional<std::string> split_key;
  std::vector<SplitPart> parts;  // their histograms add up to the whole
  Notices notices;               // what the filter or the split leaves out

  [[nodiscard]] bool is_timed() const { return subject && subject->is_timed(); }
};

// Reads a timed subject's histogram and percentiles, and none of its calls.
Distribution read_shape(Session& session, const Subject& subject, TimeRange range);
// Also lists the worst calls, or the highest samples.
Distribution read_distribution(Session& session, TagCache& cache, const DistributionRequest& request);

// The report's 'histogram' table. A counter's has the columns low and high, since its values are not times.
Table histogram_table(const Distribution& distribution);

}  // namespace cs::query
