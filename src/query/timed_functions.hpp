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
  // Those without which the share would be small, the costliest first. None costs less than 1%.
  std::vector<Function> hottest;
  double spread_share = 0;  // what the others cost together, if that is still too much
};

// Empty if no function was timed. The caller must hold a snapshot.
std::optional<TimingCost> timing_cost(Session& session);

// Whether the session has ended, and functions were patched in it but none has a call.
bool has_only_uncalled_functions(Session& session);

// The functions that were left alone, never called or too hot, and the patterns that matched nothing.
Notices timing_notices(Session& session);

}  // namespace cs::query
