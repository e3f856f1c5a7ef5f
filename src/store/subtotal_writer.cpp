#include "store/subtotal_writer.hpp"

#include <algorithm>

namespace cs::store {
namespace {

constexpr int first_packed_level = 2;
constexpr std::size_t most_pyramid_bytes = 3U << 20U;

// Each level then adds at most an eighth of a byte to a call, and most add far less.
bool saves_enough(std::int64_t calls, std::size_t bytes) {
  return calls >= ChunkPeaks::least_calls && calls / 8 >= static_cast<std::int64_t>(bytes);
}

std::int64_t calls_among(const PathTotals& totals) {
  std::int64_t calls = 0;
  for (const PathTotals::Path& path : totals.paths) calls += path.calls.count;
  return calls;
}

}  // namespace

template <typename Totals>
void SubtotalPyramid<Totals>::add(const Place& place, const Totals& totals, std::int64_t calls) {
  Open& open = open_[place];
  if (open.is_given_up) return;
  open.calls += calls;
  if (totals.summaries() == 0) return;
  if (!open.packed.empty()) open.totals = Totals::decode(open.packed);
  open.totals.merge(totals);
  if (open.totals.summaries() > max_summaries_of_a_subtotal) return give_up(place);
  if (place.bucket.level >= first_packed_level) open.packed = encode(std::exchange(open.totals, {}));
  open.bytes = open.packed.capacity() + open.totals.bytes_in_memory();
}

template <typename Totals>
void SubtotalPyramid<Totals>::seal_one(const Place& place, Open open, std::vector<SubtotalRow>& rows) {
  const bool is_late = place.bucket.range().to <= sealed_ns_;
  const bool has_parent = place.bucket.level < last_subtotal_level;
  const Place parent{place.bucket.parent(), place.kind, place.id};
  if (open.is_given_up) {
    if (is_late) rows.push_back({place.bucket, place.kind, place.id, {}, true});
    if (has_parent) give_up(parent);
    return;
  }
  if (!open.packed.empty()) open.totals = Totals::decode(open.packed);
  if (has_parent) add(parent, open.totals, open.calls);
  constexpr std::size_t least_bytes_of_a_summary = 16;
  if (!is_late && !saves_enough(open.calls, open.totals.summaries() * least_bytes_of_a_summary)) return;
  Bytes data = open.packed.empty() ? encode(open.totals) : std::move(open.packed);
  if (is_late || saves_enough(open.calls, data.size()))
    rows.push_back({place.bucket, place.kind, place.id, std::move(data), is_late});
}

template <typename Totals>
void SubtotalPyramid<Totals>::stay_within_memory() {
  std::size_t bytes = 0;
  for (const auto& entry : open_) bytes += entry.second.bytes;
  while (bytes > most_pyramid_bytes) {
    // One thread's subtotals are worth less than those of all threads, and a wide bucket's than a narrow
    // one's.
    const auto least = std::ranges::max_element(open_, {}, [](const auto& entry) {
      return std::tuple(entry.second.bytes > 0, entry.first.kind, entry.first.bucket.level,
                        entry.second.bytes);
    });
    bytes -= least->second.bytes;
    give_up(least->first);
  }
}

template <typename Totals>
void SubtotalPyramid<Totals>::seal(Nanos until_ns, std::vector<SubtotalRow>& rows) {
  for (auto entry = open_.begin(); entry != open_.end();) {
    if (entry->first.bucket.range().to > until_ns) {
      ++entry;
      continue;
    }
    seal_one(entry->first, std::move(entry->second), rows);
    entry = open_.erase(entry);
  }
  sealed_ns_ = until_ns;
  stay_within_memory();
}

void SubtotalWriter::add_calls(Bucket bucket, const BucketCalls& calls, std::span<const PathTotals> roots) {
  const bool has_all_paths = calls.paths.has_all_paths();
  PathTotals all;
  std::int64_t count = 0;
  for (const PathTotals& root : roots) {
    if (has_all_paths) all.merge(root);
    count += calls_among(root);
  }
  has_all_paths ? paths_.add({bucket}, all, count) : paths_.give_up({bucket});
  for (const auto& [thread, root] : calls.roots) {
    const SubtotalPyramid<PathTotals>::Place place{bucket, SubtotalKind::thread_paths, index_of(thread)};
    has_all_paths&& root != calls.shared_root
        ? paths_.add(place, roots[root->root], calls_among(roots[root->root]))
        : paths_.give_up(place);
  }
  if (has_tags_) tags_.add({bucket, SubtotalKind::tags}, {}, count);
  if (!calls.peaks.empty())
    peaks_.push_back({bucket, SubtotalKind::peaks,
                      static_cast<std::uint32_t>(calls.peaks.begin()->first % Series::id_limit),
                      encode(calls.peaks)});
}

void SubtotalWriter::add_tags(Bucket bucket, const TagTotals& tags) {
  has_tags_ = true;
  tags_.add({bucket, SubtotalKind::tags}, tags, 0);
}

void SubtotalWriter::seal(Nanos until_ns, std::vector<SubtotalRow>& rows) {
  for (SubtotalRow& row : std::exchange(peaks_, {})) rows.push_back(std::move(row));
  paths_.seal(until_ns, rows);
  tags_.seal(until_ns, rows);
}

}  // namespace cs::store
