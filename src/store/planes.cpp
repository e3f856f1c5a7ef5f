#include "store/planes.hpp"

#include <zstd.h>

#include <memory>

namespace cs::store {
namespace {

[[gnu::noinline]] void take_plane(const std::uint32_t* __restrict values, std::uint8_t* __restrict plane,
                                  std::size_t count, unsigned shift) {
  for_each_index(
      count, [=](std::size_t index) { plane[index] = static_cast<std::uint8_t>(values[index] >> shift); });
}

[[gnu::noinline]] void add_plane(std::uint32_t* __restrict values, const std::uint8_t* __restrict plane,
                                 std::size_t count, unsigned shift) {
  for_each_index(count, [=](std::size_t index) { values[index] |= std::uint32_t{plane[index]} << shift; });
}

}  // namespace

void compress(ByteView plain, ByteWriter& out) {
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                                  ZSTD_freeCCtx);
  thread_local Bytes packed;
  packed.resize(std::max(packed.size(), ZSTD_compressBound(plain.size())));
  const std::size_t size =
      ZSTD_compressCCtx(context.get(), packed.data(), packed.size(), plain.data(), plain.size(), 1);
  const bool smaller = ZSTD_isError(size) == 0 && size < plain.size();
  out.natural(smaller ? size : plain.size());
  out.raw(smaller ? ByteView(packed).first(size) : plain);
}

void decompress(ByteReader& in, Bytes& plain) {
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                                  ZSTD_freeDCtx);
  const ByteView packed = in.raw(in.length());
  if (packed.size() == plain.size()) {
    plain.assign(packed.begin(), packed.end());
  } else if (ZSTD_decompressDCtx(context.get(), plain.data(), plain.size(), packed.data(), packed.size()) !=
             plain.size()) {
    throw Malformed("a chunk does not decompress");
  }
}

void write_planes(const std::vector<std::uint32_t>& values, ByteWriter& out) {
  std::uint32_t used_bits = 0;
  for_each_index(values.size(), [&](std::size_t index) { used_bits |= values[index]; });
  const auto planes = static_cast<unsigned>(std::bit_width(used_bits) + 7) / 8;
  out.natural(planes);
  Bytes plane(values.size());
  for (unsigned shift = 0; shift < 8 * planes; shift += 8) {
    take_plane(values.data(), plane.data(), values.size(), shift);
    compress(plane, out);
  }
}

std::vector<std::uint32_t> read_planes(ByteReader& in, std::size_t count) {
  std::vector<std::uint32_t> values(count);
  const std::uint64_t planes = in.natural_up_to(sizeof(std::uint32_t));
  Bytes plane(count);
  for (unsigned shift = 0; shift < 8 * planes; shift += 8) {
    decompress(in, plane);
    add_plane(values.data(), plane.data(), count, shift);
  }
  return values;
}

}  // namespace cs::store
