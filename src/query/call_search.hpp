// Finding single calls among billions, by way of the summaries' histograms.
#pragma once

#include "query/worst.hpp"

namespace cs::query {

struct FoundCall {
  Call call;
  std::vector<Sample> counts;  // of a counted call
  store::CallPlace place;      // unless it is a stall or an event's cost
};

// Empty if it was folded, or its detail has been dropped.
std::optional<FoundCall> find_call(Session& session, const WorstCall& listed);

// Durations, as whole bins of a histogram.
struct Bins {
  Histogram::Bin first = 0;
  Histogram::Bin last = Histogram::max_bin;

  [[nodiscard]] bool hold(Nanos duration_ns) const {
    const Histogram::Bin bin = Histogram::bin_of(static_cast<double>(duration_ns));
    return bin >= first && bin <= last;
  }
  [[nodiscard]] std::int64_t count_in(const Histogram& histogram) const;
  bool operator==(const Bins&) const = default;
};

struct Picking {
  std::size_t limit = 0;
  std::int64_t stride = 1;  // takes one in so many
};

// Calls of the series with those durations, from the start of the range on. A stall or an event's cost passes
// for a call.
std::vector<FoundCall> pick_calls(Session& session, Series series, TimeRange range, Bins bins,
                                  Picking picking);

}  // namespace cs::query
