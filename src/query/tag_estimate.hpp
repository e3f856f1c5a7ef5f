// The analysis of tags for a range with too many calls to decode, from its subtotals.
#pragma once

#include "query/tag_analysis.hpp"

namespace cs::query {

// Analysing this many calls takes about half a second.
inline constexpr std::int64_t most_calls_by_tag = 5'000'000;

struct TagEstimate {
  TagAnalysis analysis;
  std::vector<std::string> notices;  // what in it is estimated
};

// Empty if the range has no more than `least_calls`, or if most of them are in no subtotal.
std::optional<TagEstimate> estimate_tags(Session& session, TimeRange range, std::optional<NameId> only,
                                         std::int64_t least_calls = most_calls_by_tag);

}  // namespace cs::query
