#pragma once

#include "query/durations.hpp"

namespace cs::query {

// A sample belongs to the range in which its interval ended.
SampleSummary samples_in(Session& session, CounterId counter, TimeRange range);

// Highest first.
std::vector<Sample> highest_samples(Session& session, CounterId counter, TimeRange range, std::size_t limit);

// A count's total, scaled up over intervals in which it never counted. Empty for a gauge.
std::optional<Number> total_of(const Counter& counter, const SampleSummary& samples);

bool is_estimate(const Counter& counter, const SampleSummary& samples);

// "ok", "estimated", or why there is no value.
std::string status_of(const Counter& counter, const SampleSummary& samples);

// In the order in which they appeared.
std::vector<CounterId> instances_of(const Session& session, CounterId whole);

}  // namespace cs::query
