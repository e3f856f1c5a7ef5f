// Makes room in a session, by dropping its oldest detail and making its old summaries coarser.
#pragma once

#include "store/buckets.hpp"
#include "store/sqlite.hpp"

namespace cs::store {

// Keeps the detail of the last `span_ns`, and each level of summaries for twice as long as the level below.
// The slowest calls, with all that happened around them, stay for as long as they fit in `kept_bytes`.
void thin(Database& database, Nanos span_ns, std::int64_t kept_bytes);

// What is counted as lost, whether it was dropped from the file or on its way there.
Loss thinned_calls(std::int64_t count);
Loss thinned_events(std::int64_t count);
Loss thinned_samples(std::int64_t count);

}  // namespace cs::store
