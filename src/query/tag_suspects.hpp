// The test for a suspect. docs/tags.md states it.
#pragma once

#include "query/tag_analysis.hpp"

namespace cs::query {

// `all` holds the durations of all the scope's calls that were looked at.
void mark_suspects(ScopeTags& scope, const Histogram& all);

}  // namespace cs::query
