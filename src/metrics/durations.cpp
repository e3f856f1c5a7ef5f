#include "metrics/durations.hpp"

namespace cs::metrics {
namespace {

void keep_slower(std::optional<Outlier>& worst, const Outlier& other) {
  if (!worst || slower(other, *worst)) worst = other;
}

}  // namespace

void Durations::add(const DurationSummary& summary) {
  for (const auto& [bin, count] : summary.histogram.entries()) counts[place_of(bin)] += count;
  total_ns += summary.total_ns;
  if (!summary.outliers.empty()) keep_slower(worst, summary.outliers.front());
}

void Durations::add(const Durations& other) {
  for (std::size_t place = 0; place < counts.size(); ++place) counts[place] += other.counts[place];
  total_ns += other.total_ns;
  if (other.worst) keep_slower(worst, *other.worst);
}

}  // namespace cs::metrics
