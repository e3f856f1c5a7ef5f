#include "model/summary.hpp"

#include <cmath>
#include <tuple>
#include <utility>

namespace cs {

bool slower(const Outlier& a, const Outlier& b) {
  return std::tie(b.duration_ns, a.end_ns, a.thread) < std::tie(a.duration_ns, b.end_ns, b.thread);
}

void DurationSummary::merge(const DurationSummary& other) {
  count += other.count;
  unmeasured += other.unmeasured;
  total_ns += other.total_ns;
  self_ns += other.self_ns;
  recursive_ns += other.recursive_ns;
  min_ns = std::min(min_ns, other.min_ns);
  sum_of_squares += other.sum_of_squares;
  histogram.merge(other.histogram);
  outliers.insert(outliers.end(), other.outliers.begin(), other.outliers.end());
  std::sort(outliers.begin(), outliers.end(), slower);
  if (outliers.size() > max_outliers) outliers.resize(max_outliers);
}

std::optional<Nanos> DurationSummary::min() const {
  return count == 0 ? std::nullopt : std::optional(min_ns);
}

std::optional<Nanos> DurationSummary::max() const {
  return outliers.empty() ? std::nullopt : std::optional(outliers.front().duration_ns);
}

std::optional<double> DurationSummary::mean() const {
  if (count == 0) return std::nullopt;
  return static_cast<double>(total_ns) / static_cast<double>(count);
}

std::optional<double> DurationSummary::stddev() const {
  if (count == 0) return std::nullopt;
  // Squares are taken about the whole part of the mean, in integers, so nothing cancels in floating point.
  const auto whole_mean = static_cast<Uint128>(total_ns / count);
  const auto remainder = static_cast<Uint128>(total_ns % count);
  const Uint128 squares = sum_of_squares - whole_mean * (static_cast<Uint128>(total_ns) + remainder);
  const double fraction = static_cast<double>(remainder) / static_cast<double>(count);
  return std::sqrt(
      std::max(0.0, static_cast<double>(squares) / static_cast<double>(count) - fraction * fraction));
}

std::optional<Nanos> DurationSummary::percentile(Percentile percentile) const {
  const std::int64_t rank = rank_of(percentile, count);
  const std::optional<Histogram::Bin> bin = histogram.bin_at_rank(rank);
  if (!bin || outliers.empty()) return std::nullopt;
  if (const auto from_top = static_cast<std::size_t>(count - rank); from_top < outliers.size()) {
    return outliers[from_top].duration_ns;
  }
  const double middle = std::floor((Histogram::low_edge(*bin) + Histogram::high_edge(*bin)) / 2);
  const Nanos highest = outliers.back().duration_ns;
  return std::max(min_ns, static_cast<Nanos>(std::clamp(middle, 0.0, static_cast<double>(highest))));
}

void DurationAccumulator::add_outlier(Outlier outlier) {
  std::vector<Outlier>& outliers = summary_.outliers;
  outliers.insert(std::upper_bound(outliers.begin(), outliers.end(), outlier, slower), outlier);
  if (outliers.size() > DurationSummary::max_outliers) {
    outliers.pop_back();
    outlier_floor_ns_ = outliers.back().duration_ns;
  }
}

void DurationAccumulator::add_sparse(Histogram::Bin bin) {
  bins_.push_back(bin);
  if (bins_.size() < max_waiting_bins) return;
  count_bins();
  dense_.resize(dense_bins);
}

void DurationAccumulator::count_bins() {
  summary_.count += std::ssize(bins_);
  summary_.histogram.merge(Histogram::of(bins_));
  bins_.clear();
}

DurationSummary DurationAccumulator::take() {
  count_bins();
  std::vector<Histogram::Entry> entries;
  for (Histogram::Bin bin = first_dense_bin; const std::int64_t count : dense_) {
    if (count != 0) entries.push_back({bin, count});
    summary_.count += count;
    ++bin;
  }
  dense_.clear();
  summary_.histogram.merge(Histogram(std::move(entries)));
  outlier_floor_ns_ = 0;
  return std::exchange(summary_, {});
}

void SampleSummary::add(const Sample& sample) {
  if (!sample.value) {
    ++missing;
    missing_ns += sample.interval_ns;
    return;
  }
  const Number value = *sample.value;
  ++count;
  sum += value;
  min = std::min(min, value);
  max = std::max(max, value);
  histogram.add(static_cast<double>(value));
  if (sample.interval_ns <= 0) return;
  const double rate = static_cast<double>(value) / to_seconds(sample.interval_ns);
  min_per_second = std::min(min_per_second, rate);
  max_per_second = std::max(max_per_second, rate);
  interval_ns += sample.interval_ns;
  uncovered_ns += std::llround(std::ceil((1 - sample.coverage) * static_cast<double>(sample.interval_ns)));
}

void SampleSummary::merge(const SampleSummary& other) {
  count += other.count;
  missing += other.missing;
  sum += other.sum;
  min = std::min(min, other.min);
  max = std::max(max, other.max);
  min_per_second = std::min(min_per_second, other.min_per_second);
  max_per_second = std::max(max_per_second, other.max_per_second);
  interval_ns += other.interval_ns;
  missing_ns += other.missing_ns;
  uncovered_ns += other.uncovered_ns;
  histogram.merge(other.histogram);
}

std::optional<Number> SampleSummary::mean() const {
  return count == 0 ? std::nullopt : std::optional(sum / static_cast<Number>(count));
}

std::optional<double> SampleSummary::per_second() const {
  return interval_ns == 0 ? std::nullopt : std::optional(static_cast<double>(sum) / to_seconds(interval_ns));
}

std::optional<double> SampleSummary::coverage() const {
  if (interval_ns + missing_ns > 0) {
    return static_cast<double>(interval_ns - uncovered_ns) / static_cast<double>(interval_ns + missing_ns);
  }
  if (count + missing == 0) return std::nullopt;
  return static_cast<double>(count) / static_cast<double>(count + missing);
}

std::optional<double> SampleSummary::percentile(Percentile percentile) const {
  const std::int64_t rank = rank_of(percentile, count);
  const std::optional<Histogram::Bin> bin = histogram.bin_at_rank(rank);
  if (!bin) return std::nullopt;
  if (rank == count) return static_cast<double>(max);
  // A bin may hold only one small whole number, which is its edge nearer to zero. Any other bin gives its
  // middle.
  const double low = Histogram::low_edge(*bin);
  const double high = Histogram::high_edge(*bin);
  const double inner = *bin < 0 ? high : low;
  const double value = high - low <= 1 && inner == std::floor(inner) ? inner : low / 2 + high / 2;
  return std::max(static_cast<double>(min), std::min(value, static_cast<double>(max)));
}

}  // namespace cs
