#include "store/chunk_codec.hpp"

#include <zstd.h>

#include <memory>

namespace cs::store {
namespace {

constexpr std::size_t max_detail_bytes = Chunk::max_ops * 96;  // calls with 16 counts each take the most
constexpr std::uint64_t max_depth = 1U << 30U;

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

[[gnu::noinline]] void take_plane(const std::uint32_t* __restrict values, std::uint8_t* __restrict plane,
                                  std::size_t count, unsigned shift) {
  for_each_index(
      count, [=](std::size_t index) { plane[index] = static_cast<std::uint8_t>(values[index] >> shift); });
}

[[gnu::noinline]] void add_plane(std::uint32_t* __restrict values, const std::uint8_t* __restrict plane,
                                 std::size_t count, unsigned shift) {
  for_each_index(count, [=](std::size_t index) { values[index] |= std::uint32_t{plane[index]} << shift; });
}

// Like bytes compress well together: all the low bytes, then all the second bytes, up to the last that is
// used.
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

}  // namespace

Bytes encode(const Chunk& chunk) {
  ByteWriter out;
  out.natural(index_of(chunk.thread));
  out.count(chunk.origin_ns);
  out.natural(chunk.origin_fraction);
  out.natural(chunk.fixed_ns_per_tick);
  out.natural(chunk.depth);
  out.natural(chunk.open_names.size());
  for (const NameId name : chunk.open_names) out.natural(index_of(name));
  out.natural(chunk.ops.size());
  write_planes(chunk.ops, out);
  write_planes(chunk.tick_deltas, out);
  out.natural(chunk.details.size());
  compress(chunk.details, out);
  return with_checksum(out.take());
}

Chunk decode_chunk(ByteView bytes) {
  ByteReader in(verified(bytes));
  Chunk chunk;
  chunk.thread = ThreadId{in.word()};
  chunk.origin_ns = in.count();
  chunk.origin_fraction = in.word();
  chunk.fixed_ns_per_tick = in.natural();
  chunk.depth = static_cast<std::uint32_t>(in.natural_up_to(max_depth));
  chunk.open_names.resize(in.natural_up_to(Chunk::max_open_names));
  for (NameId& name : chunk.open_names) name = NameId{in.word()};
  const std::size_t ops = in.natural_up_to(Chunk::max_ops);
  chunk.ops = read_planes(in, ops);
  chunk.tick_deltas = read_planes(in, ops);
  chunk.details.resize(in.natural_up_to(max_detail_bytes));
  decompress(in, chunk.details);
  std::uint64_t ticks = 0;
  for_each_index(ops, [&](std::size_t index) { ticks += chunk.tick_deltas[index]; });
  // Beyond this, time would wrap around, and durations would be negative.
  if ((Int128{ticks} * chunk.fixed_ns_per_tick + chunk.origin_fraction) >> 64U != 0)
    throw Malformed("a chunk lasts too long");
  return chunk;
}

}  // namespace cs::store
