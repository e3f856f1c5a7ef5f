#include "query/counter_stats.hpp"

#include "model/detachment.hpp"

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

std::vector<Sample> highest_samples(Session& session, CounterId counter, TimeRange range, std::size_t limit) {
  std::multimap<Number, Sample, std::greater<>> highest;
  const auto could_matter = [&](Number value) {
    return highest.size() < limit || (limit > 0 && value > highest.rbegin()->first);
  };
  const auto read = [&](TimeRange part) {
    session.for_each_sample(counter, part, Session::Order::oldest_first, [&](const Sample& sample) {
      if (sample.value && could_matter(*sample.value)) highest.emplace(*sample.value, sample);
      if (highest.size() > limit) highest.erase(std::prev(highest.end()));
      return true;
    });
  };
  // Among equals the narrowest bucket comes first, so a flat counter does not open them all.
  std::multimap<std::pair<Number, int>, store::Bucket, std::greater<>> closed;
  const auto add = [&](store::Bucket bucket) {
    if (const SampleSummary summary = session.samples(bucket, counter); summary.count > 0)
      closed.emplace(std::pair{summary.max, -bucket.level}, bucket);
  };
  const int first_level = store::first_level_of(session.counter(counter));
  const store::Cover cover = session.cover(range, first_level);
  std::for_each(cover.ends.begin(), cover.ends.end(), read);
  std::for_each(cover.buckets.begin(), cover.buckets.end(), add);
  while (!closed.empty() && could_matter(closed.begin()->first.first)) {
    const store::Bucket bucket = closed.extract(closed.begin()).mapped();
    if (bucket.level == first_level) read(bucket.range());
    for (int child = 0; child < store::fan_out && bucket.level > first_level; ++child)
      add(bucket.child(child));
  }
  std::vector<Sample> samples;
  samples.reserve(highest.size());
  for (const auto& [value, sample] : highest) samples.push_back(sample);
  return samples;
}

std::optional<Number> total_of(const Counter& counter, const SampleSummary& samples) {
  if (counter.kind != CounterKind::count || samples.count == 0) return std::nullopt;
  if (samples.missing_ns == 0 || samples.interval_ns == 0) return samples.sum;
  return std::round(samples.sum * static_cast<Number>(samples.interval_ns + samples.missing_ns) /
                    static_cast<Number>(samples.interval_ns));
}

bool is_estimate(const Counter& counter, const SampleSummary& samples) {
  return samples.count > 0 &&
         (samples.estimated() || (counter.kind == CounterKind::count && samples.missing_ns > 0));
}

std::string status_of(const Counter& counter, const SampleSummary& samples) {
  if (samples.count > 0) return is_estimate(counter, samples) ? "estimated" : "ok";
  if (!counter.problem.empty()) return counter.problem;
  if (samples.missing == 0) return "no samples";
  if (counter.note.ends_with(detachment::reason)) return "not counted: " + std::string(detachment::reason);
  if (counter.origin == CounterOrigin::hardware) return "not counted: it never had its turn on the PMU";
  return counter.origin == CounterOrigin::value ? "no finite values" : "not counted";
}

std::optional<Number> figure_of(const Counter& counter, const SampleSummary& samples) {
  return counter.kind == CounterKind::count ? total_of(counter, samples) : samples.mean();
}

std::map<CounterId, SampleSummary> counted_calls_in(Session& session, TimeRange range) {
  std::map<CounterId, SampleSummary> all;
  for (const Counter& counter : session.counters()) {
    // An import keeps these counts as rows of samples. A recording keeps them with the calls, which are read
    // below.
    if (counter.scope) all[counter.id] = samples_in(session, counter.id, range);
  }
  if (all.empty()) return all;
  for (const TimeRange end : session.cover(range).ends)
    session.for_each_count(end, [&](ThreadId, const Sample& sample) { all[sample.counter].add(sample); });
  return all;
}

std::vector<InstanceFigure> instance_figures(const Session& session, const Counter& whole,
                                             const SampleSummary& all, std::span<const CounterId> instances,
                                             const std::function<SampleSummary(CounterId)>& samples_of) {
  std::vector<InstanceFigure> figures;
  std::optional<std::size_t> others;
  Number unsplit = all.sum;
  bool any = false;
  for (const CounterId id : instances) {
    const SampleSummary samples = samples_of(id);
    if (session.counter(id).instance == other_threads) others = figures.size();
    figures.push_back({samples.count + samples.missing > 0, figure_of(whole, samples)});
    any |= figures.back().present;
    unsplit -= samples.sum;
  }
  if (!any) return {};
  if (whole.kind == CounterKind::count && unsplit > 0) {
    InstanceFigure& rest = others ? figures[*others] : figures.emplace_back();
    rest = {true, rest.value.value_or(0) + unsplit};
  }
  return figures;
}

std::vector<CounterId> instances_of(const Session& session, CounterId whole) {
  std::vector<CounterId> ids;
  for (const Counter& counter : session.counters()) {
    if (counter.whole == whole && !counter.scope) ids.push_back(counter.id);
  }
  return ids;
}

}  // namespace cs::query
