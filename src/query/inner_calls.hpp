// The calls inside a call or a time, added up by their paths. Each function gives nothing if there are too
// many to go through.
#pragma once

#include "query/call_paths.hpp"
#include "query/routes.hpp"

namespace cs::query {

inline constexpr std::int64_t most_inner_calls = 20'000'000;

struct InnerTotals {
  std::int64_t calls = 0;
  Nanos total_ns = 0;
  Nanos first_ns = 0;
};
using InnerCalls = CallPaths<InnerTotals>;

inline bool ran_first(const InnerTotals& a, const InnerTotals& b) { return a.first_ns < b.first_ns; }

// A span's are those in its stretches, each for as much of its time as lies on the route.
std::optional<InnerCalls> calls_along(Session& session, const Call& call, const Route& route);

// The thread's calls that began and ended in that time.
std::optional<InnerCalls> calls_within(Session& session, ThreadId thread, TimeRange during);

// The thread's calls that ended in that time, each for as much of it as it lasted.
std::optional<InnerCalls> calls_ending_within(Session& session, ThreadId thread, TimeRange during);

}  // namespace cs::query
