// What a reader should know about the functions that --time made into scopes.
#pragma once

#include "query/tables.hpp"

namespace cs::query {

// An estimate of what timing has added to the run.
struct TimingCost {
  double share = 0;  // of the run's CPU time, or of its length if that was not counted
  struct Function {
    std::string name;
    std::string pattern;  // what to give to --no-time
    std::int64_t calls = 0;
    double share = 0;
  };
  std::vector<Function> hottest;  // those without which the share would be small, the costliest first
};

// Empty if no function was timed. The caller must hold a snapshot.
std::optional<TimingCost> timing_cost(Session& session);

// The functions that were left alone, the patterns that matched nothing, and the functions that are too hot.
Notices timing_notices(Session& session);

}  // namespace cs::query
