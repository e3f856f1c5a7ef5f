// How time is cut up for summaries. A bucket of level 0 is 2^27 ns, and each level's are four times as wide.
#pragma once

#include "model/records.hpp"

#include <vector>

namespace cs::store {

inline constexpr int level_count = 10;
inline constexpr int fan_out = 4;

constexpr int shift_of(int level) { return 27 + 2 * level; }
constexpr Nanos width_of(int level) { return Nanos{1} << shift_of(level); }

struct Bucket {
  int level = 0;
  std::int64_t index = 0;

  static constexpr Bucket at(Nanos time, int level = 0) { return {level, time >> shift_of(level)}; }
  [[nodiscard]] constexpr TimeRange range() const {
    return {index << shift_of(level), (index + 1) << shift_of(level)};
  }
  [[nodiscard]] constexpr Bucket parent() const { return {level + 1, index / fan_out}; }
  [[nodiscard]] constexpr Bucket child(int which) const { return {level - 1, index * fan_out + which}; }
  auto operator<=>(const Bucket&) const = default;
};

// A stretch whose detail has been dropped, along with its summaries below `level`. Counters that are read at
// intervals keep their samples for as long as `level` is below `first_polled_level`.
struct Thinned {
  int level = 0;
  TimeRange during;
  bool operator==(const Thinned&) const = default;
};

enum class Measure : std::uint8_t { calls, event_costs, event_steps, samples, stalls, turns, pools };

constexpr Measure measure_of(NameKind kind) {
  return kind == NameKind::scope   ? Measure::calls
         : kind == NameKind::stall ? Measure::stalls
         : kind == NameKind::turn  ? Measure::turns
         : kind == NameKind::pool  ? Measure::pools
                                   : Measure::event_costs;
}

// Every turn is under both of these measures.
constexpr bool is_of_turns(Measure measure) { return measure == Measure::turns || measure == Measure::pools; }

// What a summary is of: a measure, and the id of a name or a counter.
struct Series {
  static constexpr std::uint32_t id_limit = 1U << 24U;

  Measure measure = Measure::calls;
  std::uint32_t id = 0;

  template <typename Id>
  static constexpr Series of(Measure measure, Id id) {
    return {measure, index_of(id)};
  }
  auto operator<=>(const Series&) const = default;
};

// A counter that is read at intervals has few samples in a narrow bucket, so its summaries start at this
// level.
inline constexpr int first_polled_level = 2;
constexpr int first_level_of(const Counter& counter) {
  return counter.origin == CounterOrigin::value || counter.scope ? 0 : first_polled_level;
}

// A summary's row id: 4 bits of level, 32 of bucket, 3 of measure and 24 of id.
constexpr std::int64_t summary_key(Bucket bucket, Series series) {
  return std::int64_t{bucket.level} << 59 | bucket.index << 27 |
         static_cast<std::int64_t>(series.measure) << 24 | series.id;
}

// A range, split into the widest buckets that fit in it and what is left over at its ends. The buckets have
// summaries. The ends must be read record by record.
struct Cover {
  std::vector<Bucket> buckets;
  std::vector<TimeRange> ends;
};

// Only buckets that end by `sealed_ns` have summaries.
Cover cover(TimeRange range, Nanos sealed_ns, int first_level = 0);

}  // namespace cs::store
