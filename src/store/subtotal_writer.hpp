// Makes subtotals: the statistics of a bucket's calls by path, by thread and by the values of tags.
//
// A subtotal only saves a reader from decoding calls. So it is written only where it is far smaller than they
// are, and is given up where it would take too much memory. One that is written covers its whole bucket.
#pragma once

#include "store/call_track.hpp"
#include "store/tag_totals.hpp"

namespace cs::store {

// The subtotals of buckets that are still filling, at every level.
template <typename Totals>
class SubtotalPyramid {
 public:
  struct Place {
    Bucket bucket;
    SubtotalKind kind = SubtotalKind::paths;
    std::uint32_t id = 0;
    auto operator<=>(const Place&) const = default;
  };

  // `calls` is how many it saves a reader from decoding.
  void add(const Place& place, const Totals& totals, std::int64_t calls);
  // Some of the place's calls are in no totals, so neither it nor any wider bucket can have a subtotal.
  void give_up(const Place& place) { open_[place] = {.is_given_up = true}; }
  // Appends the rows of the buckets that end by `until_ns`.
  void seal(Nanos until_ns, std::vector<SubtotalRow>& rows);

 private:
  struct Open {
    Totals totals{};
    Bytes packed{};  // in place of `totals`, in a wide bucket, which changes seldom and lasts long
    std::int64_t calls = 0;
    std::size_t bytes = 0;
    bool is_given_up = false;
  };

  void seal_one(const Place& place, Open open, std::vector<SubtotalRow>& rows);
  void stay_within_memory();

  std::map<Place, Open> open_;  // lower levels first
  Nanos sealed_ns_ = 0;
};

class SubtotalWriter {
 public:
  // `roots` is what was taken from the tally of `calls`.
  void add_calls(Bucket bucket, const BucketCalls& calls, std::span<const PathTotals> roots);
  // It comes before the same batch's calls.
  void add_tags(Bucket bucket, const TagTotals& tags);
  void seal(Nanos until_ns, std::vector<SubtotalRow>& rows);

 private:
  SubtotalPyramid<PathTotals> paths_;
  SubtotalPyramid<TagTotals> tags_;
  bool has_tags_ = false;
  std::vector<SubtotalRow> peaks_;
};

}  // namespace cs::store
