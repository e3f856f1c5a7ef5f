// Makes room in a session, by dropping its oldest detail and making its old summaries coarser. These run
// within a write transaction.
#pragma once

#include "base/time.hpp"
#include "store/sqlite.hpp"

#include <functional>
#include <vector>

namespace cs::store {

// The time before which there are no summaries below `level`, and no detail.
Nanos horizon_of(Database& database, int level);

// Drops the detail of every stream. The slowest calls and turns, with all that happened around
// them, stay for as long as they fit in `kept_bytes`.
void drop_detail_before(Database& database, Nanos horizon_ns, std::int64_t kept_bytes);

// Keeps the finest summaries for `span_ns` before `now_ns`, and each level for four times as long as the
// level below, so that all have as many buckets. The detail must have gone from before that span. Returns
// the `Weight::summary_bytes` that it frees.
std::int64_t coarsen(Database& database, Nanos now_ns, Nanos span_ns);

// Rows that no reader uses any more. They may be deleted in several transactions, the oldest first.
struct Erasure {
  TimeRange range;
  // Deletes those before a time in the range, and returns the `Weight::summary_bytes` that this frees.
  std::function<std::int64_t(Nanos until_ns)> erase;
};

// The first halves of the two functions above. They mark what is gone, and return what is left to delete.
std::vector<Erasure> begin_dropping_detail(Database& database, Nanos horizon_ns, std::int64_t kept_bytes);
std::vector<Erasure> begin_coarsening(Database& database, Nanos now_ns, Nanos span_ns);
std::int64_t erase_all(const std::vector<Erasure>& erasures);

}  // namespace cs::store
