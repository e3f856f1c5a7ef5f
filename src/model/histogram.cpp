#include "model/histogram.hpp"

#include <algorithm>
#include <limits>

namespace cs {
namespace {

double magnitude_at(Histogram::Bin bin) {
  if (bin > Histogram::max_bin) return std::numeric_limits<double>::max();
  return std::bit_cast<double>(static_cast<std::uint64_t>(bin) << 46U);
}

}  // namespace

double Histogram::low_edge(Bin bin) { return bin < 0 ? -magnitude_at(1 - bin) : magnitude_at(bin); }

double Histogram::high_edge(Bin bin) { return bin < 0 ? -magnitude_at(-bin) : magnitude_at(bin + 1); }

Histogram Histogram::of(std::span<const Bin> bins) {
  if (bins.empty()) return {};
  std::vector<Entry> entries;
  Bin lowest = max_bin;
  Bin highest = -max_bin;
  for (const Bin bin : bins) {
    lowest = std::min(lowest, bin);
    highest = std::max(highest, bin);
  }
  const auto width = static_cast<std::size_t>(highest - lowest) + 1;
  if (width < 16 * bins.size()) {
    std::vector<std::uint32_t> counts(width);
    for (const Bin bin : bins) ++counts[static_cast<std::size_t>(bin - lowest)];
    for (std::size_t i = 0; i < width; ++i) {
      if (counts[i] != 0) entries.push_back({lowest + static_cast<Bin>(i), counts[i]});
    }
  } else {
    std::vector<Bin> sorted(bins.begin(), bins.end());
    std::sort(sorted.begin(), sorted.end());
    for (const Bin bin : sorted) {
      if (entries.empty() || entries.back().bin != bin) entries.push_back({bin, 0});
      ++entries.back().count;
    }
  }
  return Histogram(std::move(entries));
}

void Histogram::add(double value) {
  const Bin bin = bin_of(value);
  auto place = std::lower_bound(entries_.begin(), entries_.end(), bin,
                                [](const Entry& entry, Bin wanted) { return entry.bin < wanted; });
  if (place == entries_.end() || place->bin != bin) place = entries_.insert(place, {bin, 0});
  ++place->count;
}

void Histogram::merge(const Histogram& other) {
  if (other.entries_.empty()) return;
  std::vector<Entry> merged;
  merged.reserve(std::max(entries_.size(), other.entries_.size()));
  auto ours = entries_.begin();
  for (Entry entry : other.entries_) {
    while (ours != entries_.end() && ours->bin < entry.bin) merged.push_back(*ours++);
    if (ours != entries_.end() && ours->bin == entry.bin) entry.count += (ours++)->count;
    merged.push_back(entry);
  }
  merged.insert(merged.end(), ours, entries_.end());
  entries_ = std::move(merged);
}

std::int64_t Histogram::count() const {
  std::int64_t total = 0;
  for (const Entry& entry : entries_) total += entry.count;
  return total;
}

std::optional<Histogram::Bin> Histogram::bin_at_rank(std::int64_t rank) const {
  for (const Entry& entry : entries_) {
    rank -= entry.count;
    if (rank <= 0) return entry.bin;
  }
  return std::nullopt;
}

std::int64_t rank_of(Percentile percentile, std::int64_t count) {
  constexpr std::int64_t million = 1'000'000;
  const auto parts = static_cast<std::int64_t>(percentile);
  return std::max<std::int64_t>(1,
                                count / million * parts + (count % million * parts + million - 1) / million);
}

}  // namespace cs
