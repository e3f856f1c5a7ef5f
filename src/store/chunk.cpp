#include "store/chunk.hpp"

#include "store/planes.hpp"

#include <numeric>

namespace cs::store {
namespace {

// Passes a run of ops at once, if they are all begins and plain ends, and all come before `time_ns`.
bool pass_plain_run(const Chunk& chunk, Nanos time_ns, ChunkCursor& cursor) {
  constexpr std::uint32_t run = 64;
  if (cursor.op + run > chunk.ops.size()) return false;
  const std::uint32_t* ops = chunk.ops.data() + cursor.op;
  const std::uint32_t* deltas = chunk.tick_deltas.data() + cursor.op;
  std::uint32_t begins = 0;
  std::uint32_t ends = 0;
  std::uint64_t ticks = 0;
  for (std::size_t index = 0; index < run; ++index) {
    begins += ops[index] >= index_of(Op::begin) ? 1U : 0U;
    ends += ops[index] <= index_of(Op::end_recursive) ? 1U : 0U;
  }
  for (std::size_t index = 0; index < run; ++index) ticks += deltas[index];
  const std::uint64_t fixed_offset = cursor.fixed_offset + ticks * chunk.fixed_ns_per_tick;
  if (begins + ends < run || chunk.ns_at(fixed_offset) >= time_ns) return false;
  cursor = {cursor.op + run, fixed_offset, cursor.depth + begins - ends, cursor.calls + ends, cursor.details};
  return true;
}

}  // namespace

Call read_spelled_out(Op op, Nanos end_ns, ByteReader& details) {
  Call call{.name = NameId{details.word()}, .duration_ns = details.count(), .self_ns = details.count()};
  if (op == Op::unnested) {
    const auto kind = static_cast<Unnested>(details.natural_up_to(index_of(Unnested::recursive_span)));
    call.recursive = kind == Unnested::recursive_span;
    call.span = kind == Unnested::span || kind == Unnested::moved_span || call.recursive;
    call.moved = kind == Unnested::moved_span || kind == Unnested::moved_scope;
  } else {
    call.recursive = details.natural() != 0;
  }
  call.start_ns = end_ns - call.duration_ns;
  if (call.start_ns < 0 || call.self_ns > call.duration_ns)
    throw Malformed("a call's times do not fit together");
  return call;
}

ChunkCursor cursor_at(const Chunk& chunk, Nanos time_ns) {
  ChunkCursor cursor = start_of(chunk);
  while (cursor.op < chunk.ops.size()) {
    if (cursor.op % 64 == 0 && pass_plain_run(chunk, time_ns, cursor)) continue;
    const std::uint64_t fixed_offset =
        cursor.fixed_offset + chunk.tick_deltas[cursor.op] * chunk.fixed_ns_per_tick;
    if (chunk.ns_at(fixed_offset) >= time_ns) break;
    cursor.fixed_offset = fixed_offset;
    const auto op = static_cast<Op>(chunk.ops[cursor.op++]);
    if (op >= Op::begin) {
      ++cursor.depth;
    } else if (op == Op::counts) {
      for (std::size_t left = 2 * cursor.details.length(); left > 0; --left) cursor.details.natural();
    } else {
      if (op == Op::exit || op == Op::unnested)
        read_spelled_out(op, chunk.ns_at(fixed_offset), cursor.details);
      cursor.depth -= op == Op::unnested ? 0 : 1;
      cursor.calls += op == Op::drop ? 0 : 1;
    }
  }
  return cursor;
}

void count_in_clock_steps(Chunk& chunk) {
  std::vector<std::uint32_t>& deltas = chunk.tick_deltas;
  std::uint32_t step = 0;
  for (std::size_t index = 0; index < std::min<std::size_t>(deltas.size(), 32) && step != 1; ++index)
    step = std::gcd(step, deltas[index]);
  if (step <= 1) return;
  // A multiple of the step is divided by a shift, and a product with the inverse of the step's odd part.
  const int shift = std::countr_zero(step);
  const std::uint32_t odd = step >> shift;
  std::uint32_t inverse = odd;
  while (odd * inverse != 1) inverse *= 2 - odd * inverse;
  // Any other number gives too large a result, as long as the bits that are shifted out come in at the top.
  const std::uint32_t largest = UINT32_MAX / step;
  std::uint32_t misses = 0;
  for_each_index(deltas.size(),
                 [&misses, values = deltas.data(), inverse, shift, largest](std::size_t index) {
                   const std::uint32_t product = values[index] * inverse;
                   values[index] = product >> shift | product << (31 - shift) << 1U;
                   misses |= values[index] > largest ? 1U : 0U;
                 });
  if (misses == 0) {
    chunk.fixed_ns_per_tick *= step;
  } else {
    for (std::uint32_t& delta : deltas) delta = std::rotl(delta, shift) * odd;
  }
}

}  // namespace cs::store
