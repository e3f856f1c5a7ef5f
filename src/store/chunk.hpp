// Every call of one thread in a stretch of time, as the boundaries of its scopes in order.
#pragma once

#include "model/records.hpp"
#include "probe/core/packed_count.hpp"
#include "store/bytes.hpp"
#include "store/clock_line.hpp"

#include <vector>

namespace cs::store {

// One operation on the stack of open calls. A chunk can be read by itself, because a call that began before
// it, or that is unnested, is described in full in `details`.
enum class Op : std::uint32_t {
  end,            // ends the innermost call, which began in this chunk
  end_recursive,  // the same, for a call inside another of its scope
  exit,           // ends the innermost call; details: name, duration, self, recursive
  drop,           // forgets the innermost call
  unnested,       // a call that is not on the stack; details: name, duration, self, Unnested
  counts,     // of the call that has just ended; details: how many, and a counter and a packed count for each
  begin = 8,  // plus the name's id
};

enum class Unnested : std::uint8_t { scope, span, moved_span, moved_scope, recursive_span };

struct Chunk {
  static constexpr std::size_t max_ops = 1U << 16U;
  static constexpr std::size_t max_open_names = 64;

  ThreadId thread{};
  Nanos origin_ns = 0;
  std::uint32_t origin_fraction = 0;
  std::uint64_t fixed_ns_per_tick = ClockLine::one;
  std::uint32_t depth = 0;         // how many calls are open when the chunk starts
  std::vector<NameId> open_names;  // the names of the outermost of those calls
  std::vector<std::uint32_t> ops;
  std::vector<std::uint32_t> tick_deltas;  // each op's ticks since the op before
  Bytes details;

  // The time at an offset from `origin_ns`, which is in fixed point.
  [[nodiscard]] Nanos ns_at(std::uint64_t fixed_offset) const {
    return origin_ns + static_cast<Nanos>(fixed_offset >> ClockLine::fraction_bits);
  }
  bool operator==(const Chunk&) const = default;
};

// Many clocks move by several ticks at a time. If the chunk's does, this makes that step its tick. Every time
// stays as it is, and the deltas take fewer bytes.
void count_in_clock_steps(Chunk& chunk);

// A place between two ops of a chunk.
struct ChunkCursor {
  std::size_t op = 0;
  std::uint64_t fixed_offset = 0;
  std::uint32_t depth = 0;
  std::uint32_t calls = 0;  // that have ended before it
  ByteReader details;
};

inline ChunkCursor start_of(const Chunk& chunk) {
  return {0, chunk.origin_fraction, chunk.depth, 0, ByteReader(chunk.details)};
}
// Before the first op from `time_ns` on. This is several times quicker than walking there. Throws Malformed.
ChunkCursor cursor_at(const Chunk& chunk, Nanos time_ns);

// All but the thread and depth of the call that an `exit` or an `unnested` op describes. Throws Malformed.
Call read_spelled_out(Op op, Nanos end_ns, ByteReader& details);

// Where a call is stored, by which other streams refer to it.
struct CallPlace {
  std::int64_t chunk = 0;
  std::uint32_t index = 0;  // among the chunk's calls, in the order in which they ended
};

using cyclescope::PackedCount;

// What one call of a counted scope counted.
struct CallCount {
  CounterId counter{};
  PackedCount count;

  static constexpr CallCount of(const Sample& sample) {
    return {sample.counter, sample.value
                                ? PackedCount::of(static_cast<std::uint64_t>(*sample.value), sample.coverage)
                                : PackedCount()};
  }
  // Every call's sample gets the same interval, so that calls weigh the same whatever their length.
  [[nodiscard]] constexpr Sample as_sample(Nanos end_ns) const {
    return {counter, end_ns, microsecond,
            count.is_missing() ? std::nullopt : std::optional<Number>(count.value()), count.coverage()};
  }
};

struct Ignore {
  void operator()(const auto&... /*anything*/) const {}
};

// Calls `visit(const Call&)` for each call that ended before `until_ns`, in the order in which they ended,
// and then `visit_count(const Sample&)` with each of its counts. `visit_begin(NameId, Nanos, depth)` comes as
// each begins. A call that began before the cursor may get only a `pass_by()`. Throws Malformed.
template <typename Visit, typename VisitCount = Ignore, typename VisitBegin = Ignore,
          typename PassBy = Ignore>
void for_each_call_from(const Chunk& chunk, const ChunkCursor& cursor, Nanos until_ns, Visit&& visit,
                        VisitCount&& visit_count = {}, VisitBegin&& visit_begin = {}, PassBy&& pass_by = {}) {
  struct Frame {
    Nanos start_ns;
    Nanos in_children_ns;
    NameId name;
  };
  // The first frame stands for no call. All that the loop reads is in locals, which stay in registers.
  std::vector<Frame> frames(Chunk::max_open_names);
  Frame* bottom = frames.data();
  Frame* last = &frames.back();
  Frame* top = bottom;
  ByteReader details = cursor.details;
  std::uint32_t depth = cursor.depth;
  std::uint64_t fixed_offset = cursor.fixed_offset;
  const std::uint32_t* ops = chunk.ops.data();
  const std::uint32_t* deltas = chunk.tick_deltas.data();
  const std::uint64_t rate = chunk.fixed_ns_per_tick;
  const Nanos origin_ns = chunk.origin_ns;

  for (std::size_t i = cursor.op, count = chunk.ops.size(); i < count; ++i) {
    fixed_offset += deltas[i] * rate;
    const Nanos now_ns = origin_ns + static_cast<Nanos>(fixed_offset >> ClockLine::fraction_bits);
    if (now_ns >= until_ns) return;
    const auto op = static_cast<Op>(ops[i]);
    if (op >= Op::begin) {
      if (top == last) [[unlikely]] {
        frames.resize(2 * frames.size());
        bottom = frames.data();
        last = &frames.back();
        top = bottom + frames.size() / 2 - 1;
      }
      *++top = {now_ns, 0, NameId{index_of(op) - index_of(Op::begin)}};
      visit_begin(top->name, now_ns, depth++);
      continue;
    }
    Call call;
    if (op <= Op::end_recursive && top != bottom) [[likely]] {
      call.name = top->name;
      call.start_ns = top->start_ns;
      call.duration_ns = now_ns - call.start_ns;
      call.self_ns = call.duration_ns - top->in_children_ns;
      call.recursive = op == Op::end_recursive;
      (--top)->in_children_ns += call.duration_ns;
      --depth;
    } else if (op == Op::counts) {
      for (std::size_t left = details.length(); left > 0; --left) {
        const CounterId counter{details.word()};
        visit_count(CallCount{counter, PackedCount(details.natural())}.as_sample(now_ns));
      }
      continue;
    } else if (op == Op::unnested || (op == Op::exit && depth > 0)) {
      const Call spelled = read_spelled_out(op, now_ns, details);
      call = {spelled.name,      {},           spelled.start_ns, spelled.duration_ns, spelled.self_ns, 0,
              spelled.recursive, spelled.span, spelled.moved};
      if (op == Op::exit && top != bottom) {
        if (call.start_ns != top->start_ns) throw Malformed("a call's times do not fit together");
        (--top)->in_children_ns += call.duration_ns;
      }
      depth -= op == Op::exit ? 1 : 0;
    } else {
      if (depth == 0 || (op != Op::drop && (op > Op::end_recursive || cursor.op == 0)))
        throw Malformed("a chunk's calls do not nest");
      if (op != Op::drop) pass_by();
      top -= top != bottom ? 1 : 0;
      --depth;
      continue;
    }
    call.thread = chunk.thread;
    call.depth = depth;
    visit(call);
  }
}

template <typename... Visit>
void for_each_call_until(const Chunk& chunk, Nanos until_ns, Visit&&... visit) {
  for_each_call_from(chunk, start_of(chunk), until_ns, visit...);
}

template <typename... Visit>
void for_each_call(const Chunk& chunk, Visit&&... visit) {
  for_each_call_until(chunk, std::numeric_limits<Nanos>::max(), visit...);
}

}  // namespace cs::store
