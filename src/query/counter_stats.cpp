#include "query/counter_stats.hpp"

#include <cmath>

namespace cs::query {

SampleSummary samples_in(Session& session, CounterId counter, TimeRange range) {
  SampleSummary sum;
  const store::Cover cover = session.cover(range, store::first_level_of(session.counter(counter)));
  for (const store::Bucket bucket : cover.buckets) sum.merge(session.samples(bucket, counter));
  for (const TimeRange end : cover.ends) {
    session.for_each_sample(counter, end, Session::Order::oldest_first, [&](const Sample& sample) {
      sum.add(sample);
      return true;
    });
  }
  return sum;
}

std::optional<Number> total_of(const Counter& counter, const SampleSummary& samples) {
  if (counter.kind != CounterKind::count || samples.count == 0) return std::nullopt;
  if (samples.missing_ns == 0 || samples.interval_ns == 0) return samples.sum;
  return std::round(samples.sum * static_cast<Number>(samples.interval_ns + samples.missing_ns) / static_cast<Number>(samples.interval_ns));
}

bool is_estimate(const Counter& counter, const SampleSummary& samples) {
  return samples.count > 0 && (samples.estimated() || (counter.kind == CounterKind::count && samples.missing_ns > 0));
}

std::string status_of(const Counter& counter, const SampleSummary& samples) {
  if (samples.count > 0) return is_estimate(counter, samples) ? "estimated" : "ok";
  if (!counter.problem.empty()) return counter.problem;
  if (samples.missing == 0) return "no samples in this range";
  if (counter.origin == CounterOrigin::hardware) return "not counted: it never had its turn on the PMU";
  return counter.origin == CounterOrigin::value ? "no finite values" : "not counted";
}

std::vector<CounterId> instances_of(const Session& session, CounterId whole) {
  std::vector<CounterId> ids;
  for (const Counter& counter : session.counters()) {
    if (counter.whole == whole) ids.push_back(counter.id);
  }
  return ids;
}

}  // namespace cs::query
