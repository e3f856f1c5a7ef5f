// How long the longest calls of a chunk are, so that a search for slow calls can pass it by.
#pragma once

#include "model/records.hpp"
#include "store/bytes.hpp"

#include <array>
#include <map>

namespace cs::store {

// Names share its places, so that it is small and quick to keep however many there are.
class ChunkPeaks {
 public:
  // A chunk with fewer costs too little to decode to be worth them.
  static constexpr std::int64_t least_calls = 2048;

  [[gnu::always_inline]] void add(NameId name, Nanos duration_ns) {
    Nanos& limit_ns = limits_ns_[index_of(name) % limits_ns_.size()];
    if (duration_ns >= limit_ns) [[unlikely]] {
      limit_ns = duration_ns + 1;
    }
  }

  // Every call of that name, or of any, is shorter than this.
  [[nodiscard]] Nanos limit_ns(std::optional<NameId> name) const {
    return name ? limits_ns_[index_of(*name) % limits_ns_.size()] : std::ranges::max(limits_ns_);
  }

  void write(ByteWriter& out) const;
  // Throws Malformed.
  static ChunkPeaks read(ByteReader& in);

 private:
  std::array<Nanos, 64> limits_ns_{};
};

using PeaksByChunk = std::map<std::int64_t, ChunkPeaks>;

Bytes encode(const PeaksByChunk& peaks);
// Adds to `peaks`. Throws Malformed.
void decode_peaks(ByteView bytes, PeaksByChunk& peaks);

}  // namespace cs::store
