#include "store/chunk_peaks.hpp"

namespace cs::store {

void ChunkPeaks::write(ByteWriter& out) const {
  std::size_t used = limits_ns_.size();
  while (used > 0 && limits_ns_[used - 1] == 0) --used;
  out.natural(used);
  for (const Nanos limit_ns : std::span(limits_ns_).first(used)) out.count(limit_ns);
}

ChunkPeaks ChunkPeaks::read(ByteReader& in) {
  ChunkPeaks peaks;
  for (Nanos& limit_ns : std::span(peaks.limits_ns_).first(in.natural_up_to(peaks.limits_ns_.size())))
    limit_ns = in.count();
  return peaks;
}

Bytes encode(const PeaksByChunk& peaks) {
  ByteWriter out;
  for (const auto& [chunk, its_peaks] : peaks) {
    out.count(chunk);
    its_peaks.write(out);
  }
  return with_checksum(out.take());
}

void decode_peaks(ByteView bytes, PeaksByChunk& peaks) {
  for (ByteReader in(verified(bytes)); !in.empty();) {
    const std::int64_t chunk = in.count();
    peaks[chunk] = ChunkPeaks::read(in);
  }
}

}  // namespace cs::store
