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

[[gnu::noinline]] std::uint32_t bits_used_by(const std::uint32_t* values, std::size_t count) {
  std::uint32_t bits = 0;
  for_each_index(count, [&bits, values](std::size_t index) { bits |= values[index]; });
  return bits;
}

using Compressor = std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)>;

// With `finds_repeats` off, it only gives common bytes short codes, in a third of the time.
Compressor make_compressor(bool finds_repeats) {
  Compressor context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, 1);
  if (finds_repeats) return context;
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_hashLog, 6);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_targetLength, 1 << 16);  // the stride of its search
  // This is ZSTD_c_literalCompressionMode, which such a stride would otherwise turn off.
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_experimentalParam5, 1);
  return context;
}

// The result is good until the next call, and is `plain` itself if that is no longer.
ByteView compressed(ByteView plain, bool finds_repeats) {
  thread_local const Compressor thorough = make_compressor(true);
  thread_local const Compressor quick = make_compressor(false);
  thread_local Bytes packed;
  packed.resize(std::max(packed.size(), ZSTD_compressBound(plain.size())));
  const std::size_t size = ZSTD_compress2((finds_repeats ? thorough : quick).get(), packed.data(),
                                          packed.size(), plain.data(), plain.size());
  return ZSTD_isError(size) == 0 && size < plain.size() ? ByteView(packed).first(size) : plain;
}

void write_compressed(ByteView plain, bool finds_repeats, ByteWriter& out) {
  const ByteView packed = compressed(plain, finds_repeats);
  out.natural(packed.size());
  out.raw(packed);
}

// A clock's jitter has few repeats, and looking for them costs most of the time. A piece of the plane tells.
bool has_repeats(ByteView plane) {
  constexpr std::size_t piece = 1024;
  return plane.size() < 8 * piece ||
         compressed(plane.subspan(plane.size() / 2, piece), true).size() < piece / 3;
}

}  // namespace

void compress(ByteView plain, ByteWriter& out) { write_compressed(plain, true, out); }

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
  const auto planes =
      static_cast<unsigned>(std::bit_width(bits_used_by(values.data(), values.size())) + 7) / 8;
  out.natural(planes);
  Bytes plane(values.size());
  for (unsigned shift = 0; shift < 8 * planes; shift += 8) {
    take_plane(values.data(), plane.data(), values.size(), shift);
    write_compressed(plane, has_repeats(plane), out);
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
