// Finding single calls among billions, by way of the summaries' histograms.
#pragma once

#include "query/worst.hpp"

namespace cs::query {

struct FoundCall {
  Call call;
  std::vector<Sample> counts;  // empty unless it is a counted call
  store::CallPlace place;      // not set for a turn, a stall or an event's cost
};

// Finds the call or turn that `listed` stands for. Returns nothing if it was folded, or its detail has been
// dropped.
std::optional<FoundCall> find_call(Session& session, const WorstCall& listed);

// A range of durations, as whole bins of a histogram.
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

// The bins above that of the p99. Slow calls that are all alike, as those that meet one timeout are, share
// the p99's own bin, so that one counts too if it has most of the slowest 1% and is at least twice the
// median.
Bins tail_of(const DurationSummary& all);

struct Picking {
  std::size_t limit = 0;
  std::int64_t stride = 1;  // one in this many of the matching calls is taken
};

// Picks calls of the series whose durations are in `bins`, from the start of the range on. A turn, a stall or
// an event's cost is returned as if it were a call.
std::vector<FoundCall> pick_calls(Session& session, Series series, TimeRange range, Bins bins,
                                  Picking picking);

// Picks each of the scope's calls in `bins` with a chance of one in `stride`, and decodes about one chunk for
// each. The same question gets the same calls.
std::vector<FoundCall> sample_calls(Session& session, NameId scope, TimeRange range, Bins bins,
                                    std::int64_t stride);

// Of the `count` calls in `bins`, up to 1,000 from all over the range. It decodes about `most_calls`.
std::vector<FoundCall> some_calls_in(Session& session, Series series, TimeRange range, Bins bins,
                                     std::int64_t count, std::int64_t most_calls);

// Calls `visit(const Call&)` for the chunk's calls that began from `range.from` on and ended in the range,
// and for some that began earlier.
template <typename Visit>
void for_each_call_inside(Session& session, const Session::ChunkPlace& place, TimeRange range,
                          Visit&& visit) {
  const std::shared_ptr<const store::Chunk> chunk = session.chunk(place.id);
  session.read([&](store::Database&) {
    store::for_each_call_from(*chunk, store::cursor_at(*chunk, range.from), range.to, visit);
  });
}

}  // namespace cs::query
