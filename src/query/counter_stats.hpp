#pragma once

#include "query/durations.hpp"

namespace cs::query {

// A sample belongs to the range in which its interval ended.
SampleSummary samples_in(Session& session, CounterId counter, TimeRange range);

// Returns the samples with the highest values, the highest first.
std::vector<Sample> highest_samples(Session& session, CounterId counter, TimeRange range, std::size_t limit);

// A count's total, scaled up over intervals in which it never counted. Empty for a gauge.
std::optional<Number> total_of(const Counter& counter, const SampleSummary& samples);

bool is_estimate(const Counter& counter, const SampleSummary& samples);

// "ok", "estimated", or why there is no value.
std::string status_of(const Counter& counter, const SampleSummary& samples);

// A count's total, or a gauge's mean.
std::optional<Number> figure_of(const Counter& counter, const SampleSummary& samples);

// What the calls of counted scopes counted. Each pair of a scope and a counter has its own counter id, which
// is the key.
std::map<CounterId, SampleSummary> counted_calls_in(Session& session, TimeRange range);

struct InstanceFigure {
  bool present = false;  // it has samples
  std::optional<Number> value;
};

// Returns a figure for each of `instances`, or no figures if none of them has samples. What the whole counted
// while it was not split goes to the instance "other threads", so that the figures add up to the whole.
std::vector<InstanceFigure> instance_figures(const Session& session, const Counter& whole,
                                             const SampleSummary& all, std::span<const CounterId> instances,
                                             const std::function<SampleSummary(CounterId)>& samples_of);

// Returns a counter's instances, in the order in which they appeared.
std::vector<CounterId> instances_of(const Session& session, CounterId whole);

}  // namespace cs::query
