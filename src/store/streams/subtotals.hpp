// Reads subtotals. Any bucket may lack them, so these return the chunks that are left to decode. Those at the
// range's ends may hold calls from outside it.
#pragma once

#include "store/chunk_peaks.hpp"
#include "store/pass.hpp"
#include "store/path_totals.hpp"
#include "store/rows.hpp"
#include "store/tag_totals.hpp"

#include <set>

namespace cs::store {

bool may_have_subtotals(const Session& session);

// Of some threads, or of all if `threads` is empty. With no `sum`, it only finds the chunks.
Chunks add_path_totals(Session& session, TimeRange range, const std::optional<std::set<ThreadId>>& threads,
                       PathTotals* sum);

// Offers those of the widest buckets first. If `takes` returns false, it gets the bucket's parts.
Chunks offer_tag_totals(Session& session, TimeRange range,
                        const std::function<bool(Bucket, const TagTotals&)>& takes,
                        int top_level = last_subtotal_level);

// Says how long a chunk's calls can be. It reads a bucket at a time, so chunks should come in order.
class PeakReader {
 public:
  explicit PeakReader(Session& session) : session_(session) {}

  // Every call of that name, or of any, is shorter than this.
  Nanos limit_ns(const Session::ChunkPlace& chunk, std::optional<NameId> name);

 private:
  Session& session_;
  std::optional<Bucket> bucket_;
  PeaksByChunk peaks_;
};

}  // namespace cs::store
