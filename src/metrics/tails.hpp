// The causes of a session's recent slow calls. Finding them decodes calls, so it is kept out of a scrape.
#pragma once

#include "query/causes.hpp"

namespace cs::metrics {

using Tails = std::map<NameId, query::Tail>;

// Examines the tail of each scope and pool that has series, those with the worst calls first, each in a
// snapshot of its own. A tail that there is no time for has its size, and no calls examined.
Tails examine_tails(store::Session& session, std::size_t max_names);

}  // namespace cs::metrics
