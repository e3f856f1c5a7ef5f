#pragma once

#include "store/rows.hpp"
#include "store/summary_codec.hpp"

#include <map>

namespace cs::store {

// The summaries of buckets that are still filling, at every level.
template <typename Summary>
class Pyramid {
 public:
  Summary& at(Bucket bucket, Series series) { return open_[bucket][series]; }

  // Appends to `rows` the summaries of each bucket that ends by `until`, and merges them into its parent.
  // Data that comes late for a bucket opens it again.
  void seal(Nanos until, std::vector<SummaryRow>& rows) {
    for (auto entry = open_.begin(); entry != open_.end();) {
      const Bucket bucket = entry->first;
      if (bucket.range().to > until) {
        ++entry;
        continue;
      }
      for (const auto& [series, summary] : entry->second) {
        rows.push_back({bucket, series, encode(summary)});
        if (bucket.level + 1 < level_count) at(bucket.parent(), series).merge(summary);
      }
      entry = open_.erase(entry);
    }
  }

 private:
  std::map<Bucket, std::map<Series, Summary>> open_;  // lower levels first
};

}  // namespace cs::store
