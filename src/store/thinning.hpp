// Makes room in a session, by dropping its oldest detail and making its old summaries coarser. These run
// within a write transaction.
#pragma once

#include "store/batch.hpp"
#include "store/sqlite.hpp"

namespace cs::store {

// The time before which there are no summaries below `level`, and no detail.
Nanos horizon_of(Database& database, int level);

// Drops calls, context switches, events and plotted values. The slowest calls, with all that happened around
// them, stay for as long as they fit in `kept_bytes`.
void drop_detail_before(Database& database, Nanos horizon_ns, std::int64_t kept_bytes);

// Keeps the finest summaries for `span_ns` before `now_ns`, and each level for four times as long as the
// level below, so that all have as many buckets. The detail must have gone from before that span. Returns
// what it takes off `summary_bytes`.
std::int64_t coarsen(Database& database, Nanos now_ns, Nanos span_ns);

// Roughly, how much of the file the batch takes that only `coarsen` frees.
std::int64_t summary_bytes(const Batch& batch);

// What is counted as lost, whether it was dropped from the file or on its way there.
Loss thinned_calls(std::int64_t count);
Loss thinned_events(std::int64_t count);
Loss thinned_samples(std::int64_t count);

}  // namespace cs::store
