// The 'tags' table, for those who already have the analysis.
#pragma once

#include "query/tag_analysis.hpp"

namespace cs::query {

// It has a row for each group of each scope, in the order of the analysis.
Table tags_table(const Session& session, const TagAnalysis& analysis);

}  // namespace cs::query
