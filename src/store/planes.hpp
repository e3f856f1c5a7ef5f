// Compresses lists of bytes and of small numbers, for the codecs.
#pragma once

#include "store/bytes.hpp"

namespace cs::store {

void compress(ByteView plain, ByteWriter& out);
// `plain` already has the right size. Throws Malformed.
void decompress(ByteReader& in, Bytes& plain);

// Like bytes compress well together, so this writes all the low bytes, then all the second bytes, up to the
// last that any value uses.
void write_planes(const std::vector<std::uint32_t>& values, ByteWriter& out);
// Throws Malformed.
std::vector<std::uint32_t> read_planes(ByteReader& in, std::size_t count);

// In runs of a fixed length, which the compiler turns into vector code even at -O2.
template <typename Visit>
[[gnu::always_inline]] inline void for_each_index(std::size_t count, Visit visit) {
  constexpr std::size_t run = 64;
  std::size_t start = 0;
  for (; start + run <= count; start += run) {
    for (std::size_t index = 0; index < run; ++index) visit(start + index);
  }
  for (; start < count; ++start) visit(start);
}

}  // namespace cs::store
