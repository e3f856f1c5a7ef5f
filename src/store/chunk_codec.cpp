#include "store/chunk_codec.hpp"

#include "store/planes.hpp"

namespace cs::store {
namespace {

constexpr std::size_t max_detail_bytes = Chunk::max_ops * 96;  // calls with 16 counts each take the most
constexpr std::uint64_t max_depth = 1U << 30U;

[[gnu::noinline]] std::uint64_t sum_of(const std::uint32_t* values, std::size_t count) {
  std::uint64_t sum = 0;
  for_each_index(count, [&sum, values](std::size_t index) { sum += values[index]; });
  return sum;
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
  const std::uint64_t ticks = sum_of(chunk.tick_deltas.data(), ops);
  // In a longer chunk, the fixed-point time would wrap around, and durations would be negative.
  if ((Int128{ticks} * chunk.fixed_ns_per_tick + chunk.origin_fraction) >> 64U != 0)
    throw Malformed("a chunk lasts too long");
  return chunk;
}

}  // namespace cs::store
