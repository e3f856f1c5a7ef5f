// Statistics by path: subtotals where the session has them, and decoded calls elsewhere.
#pragma once

#include "query/durations.hpp"

namespace cs::query {

struct TreeRow {
  NameId name{};
  std::uint32_t depth = 0;
  ScopeStats stats;  // empty for a parent that did not end in the range
};

// Each row comes before its children, and siblings are in order of total time, the most first. Spans are
// roots. Paths are followed 64 deep, and deeper calls count as children of the 64th scope.
std::vector<TreeRow> call_tree(Session& session, TimeRange range, const ThreadFilter& threads);

// Returns the last part of the range that holds no more than about `most_calls` calls.
TimeRange last_part_with(Session& session, TimeRange range, std::int64_t most_calls);

}  // namespace cs::query
