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

  bool operator==(const Chunk&) const = default;
};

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
// each begins. Throws Malformed.
template <typename Visit, typename VisitCount = Ignore, typename VisitBegin = Ignore>
void for_each_call_until(const Chunk& chunk, Nanos until_ns, Visit&& visit, VisitCount&& visit_count = {},
                         VisitBegin&& visit_begin = {}) {
  struct Frame {
    Nanos start_ns;
    Nanos in_children_ns;
    NameId name;
  };
  std::vector<Frame> frames;
  frames.reserve(Chunk::max_open_names);
  ByteReader details(chunk.details);
  std::uint32_t depth = chunk.depth;
  std::uint64_t fixed_offset = chunk.origin_fraction;

  for (std::size_t i = 0; i < chunk.ops.size(); ++i) {
    fixed_offset += chunk.tick_deltas[i] * chunk.fixed_ns_per_tick;
    const Nanos now_ns = chunk.origin_ns + static_cast<Nanos>(fixed_offset >> ClockLine::fraction_bits);
    if (now_ns >= until_ns) return;
    const auto op = static_cast<Op>(chunk.ops[i]);
    if (op >= Op::begin) {
      frames.push_back({now_ns, 0, NameId{index_of(op) - index_of(Op::begin)}});
      visit_begin(frames.back().name, now_ns, depth++);
      continue;
    }
    if (op == Op::counts) {
      for (std::size_t left = details.length(); left > 0; --left) {
        const CounterId counter{details.word()};
        visit_count(CallCount{counter, PackedCount(details.natural())}.as_sample(now_ns));
      }
      continue;
    }
    Call call{.thread = chunk.thread};
    if (op <= Op::end_recursive && !frames.empty()) {
      call.name = frames.back().name;
      call.start_ns = frames.back().start_ns;
      call.duration_ns = now_ns - call.start_ns;
      call.self_ns = call.duration_ns - frames.back().in_children_ns;
      call.recursive = op == Op::end_recursive;
    } else if (op == Op::unnested || (op == Op::exit && depth > 0)) {
      call.name = NameId{details.word()};
      call.duration_ns = details.count();
      call.self_ns = details.count();
      if (op == Op::unnested) {
        const auto kind = static_cast<Unnested>(details.natural_up_to(index_of(Unnested::recursive_span)));
        call.recursive = kind == Unnested::recursive_span;
        call.span = kind == Unnested::span || kind == Unnested::moved_span || call.recursive;
        call.moved = kind == Unnested::moved_span || kind == Unnested::moved_scope;
      } else {
        call.recursive = details.natural() != 0;
      }
      call.start_ns = now_ns - call.duration_ns;
      if (call.start_ns < 0 || call.self_ns > call.duration_ns ||
          (op == Op::exit && !frames.empty() && call.start_ns != frames.back().start_ns))
        throw Malformed("a call's times do not fit together");
    } else if (op != Op::drop || depth == 0) {
      throw Malformed("a chunk's calls do not nest");
    }
    if (op != Op::unnested) {
      --depth;
      if (!frames.empty()) frames.pop_back();
      if (!frames.empty()) frames.back().in_children_ns += call.duration_ns;
    }
    call.depth = depth;
    if (op != Op::drop) visit(call);
  }
}

template <typename... Visit>
void for_each_call(const Chunk& chunk, Visit&&... visit) {
  for_each_call_until(chunk, std::numeric_limits<Nanos>::max(), visit...);
}

}  // namespace cs::store
