// Statistics that merge, so that those of a range can be put together from those of its parts.
#pragma once

#include "model/histogram.hpp"
#include "model/records.hpp"

#include <limits>
#include <vector>

namespace cs {

__extension__ using Uint128 = unsigned __int128;

// One of the longest durations in a summary.
struct Outlier {
  Nanos duration_ns = 0;
  Nanos end_ns = 0;
  ThreadId thread{};

  bool operator==(const Outlier&) const = default;
};

// The order of outliers: the slowest first, and among equals the earliest.
bool slower(const Outlier& a, const Outlier& b);

// Statistics of a scope's calls, or of an event type's costs or steps.
struct DurationSummary {
  static constexpr std::size_t max_outliers = 8;

  std::int64_t count = 0;
  // Events that have no such duration. They are not in `count`.
  std::int64_t unmeasured = 0;
  Nanos total_ns = 0;
  Nanos self_ns = 0;
  Nanos recursive_ns = 0;  // the part of the total in calls inside another of the same scope
  Nanos min_ns = std::numeric_limits<Nanos>::max();
  Uint128 sum_of_squares = 0;
  Histogram histogram;
  std::vector<Outlier> outliers;

  void merge(const DurationSummary& other);

  // These are empty when there are no durations.
  [[nodiscard]] std::optional<Nanos> min() const;
  [[nodiscard]] std::optional<Nanos> max() const;
  [[nodiscard]] std::optional<double> mean() const;
  [[nodiscard]] std::optional<double> stddev() const;
  [[nodiscard]] std::optional<Nanos> percentile(Percentile percentile) const;

  bool operator==(const DurationSummary&) const = default;
};

// Makes a DurationSummary at a few nanoseconds a duration.
class DurationAccumulator {
 public:
  [[gnu::always_inline]] void add(const Call& call) {
    summary_.self_ns += call.self_ns;
    if (call.recursive) summary_.recursive_ns += call.duration_ns;
    add(Outlier{call.duration_ns, call.end_ns(), call.thread});
  }

  [[gnu::always_inline]] void add(const Outlier& measured) {
    const Nanos duration_ns = measured.duration_ns;
    summary_.total_ns += duration_ns;
    summary_.min_ns = std::min(summary_.min_ns, duration_ns);
    summary_.sum_of_squares +=
        Uint128{static_cast<std::uint64_t>(duration_ns)} * static_cast<std::uint64_t>(duration_ns);
    if (duration_ns >= outlier_floor_ns_) [[unlikely]] {
      add_outlier(measured);
    }
    const Histogram::Bin bin = Histogram::bin_of(static_cast<double>(duration_ns));
    if (const auto place = static_cast<std::size_t>(bin - first_dense_bin); place < dense_.size())
        [[likely]] {
      ++dense_[place];
    } else {
      add_sparse(bin);
    }
  }

  void add_unmeasured() { ++summary_.unmeasured; }

  // Returns the summary, and starts again.
  DurationSummary take();

 private:
  // Bins wait in a list until there are many. From then on, an array counts each bin from 1 ns to 1 ms.
  static constexpr std::size_t max_waiting_bins = 1024;
  static constexpr Histogram::Bin first_dense_bin = Histogram::bin_of(1);
  static constexpr std::size_t dense_bins = std::size_t{20} * Histogram::bins_per_doubling;

  void add_outlier(Outlier outlier);
  void add_sparse(Histogram::Bin bin);
  void count_bins();

  DurationSummary summary_;
  Nanos outlier_floor_ns_ = 0;
  std::vector<std::int64_t> dense_;
  std::vector<Histogram::Bin> bins_;
};

// The lesser of two values. If one is missing, it returns the other.
constexpr std::optional<Nanos> lesser(std::optional<Nanos> a, std::optional<Nanos> b) {
  return a && b ? std::min(a, b) : std::max(a, b);
}

// Merges folds, or the totals of scopes.
template <typename Totals>
void add_totals(Totals& sum, const Totals& more) {
  sum.count += more.count;
  sum.total_ns += more.total_ns;
  sum.self_ns += more.self_ns;
  sum.min_ns = lesser(sum.min_ns, more.min_ns);
  sum.max_ns = std::max(sum.max_ns, more.max_ns);
}

// Statistics of a counter's samples.
struct SampleSummary {
  std::int64_t count = 0;    // samples with a value
  std::int64_t missing = 0;  // samples with no value
  Number sum = 0;
  Number min = std::numeric_limits<Number>::infinity();
  Number max = -std::numeric_limits<Number>::infinity();
  double min_per_second = std::numeric_limits<double>::infinity();
  double max_per_second = -std::numeric_limits<double>::infinity();
  Nanos interval_ns = 0;  // the time that the samples with a value cover
  Nanos missing_ns = 0;
  Nanos uncovered_ns = 0;  // the part of `interval_ns` in which the counter was not really counting
  Histogram histogram;

  void add(const Sample& sample);
  void merge(const SampleSummary& other);

  [[nodiscard]] std::optional<Number> mean() const;
  [[nodiscard]] std::optional<double> per_second() const;
  [[nodiscard]] std::optional<double> coverage() const;
  [[nodiscard]] bool estimated() const { return uncovered_ns > 0; }
  [[nodiscard]] std::optional<double> percentile(Percentile percentile) const;
};

}  // namespace cs
