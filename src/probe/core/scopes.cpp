// SPDX-License-Identifier: MIT
//
// Everything about scopes and spans that the inline code leaves out.
#include "names.hpp"
#include "process.hpp"
#include "ring.hpp"

namespace cyclescope::probe {
namespace {

using layout::Arena;

// Set in a scope's name when its begin did not fit in the ring.
constexpr std::uint32_t unopened = 1U << 31U;

void raise_to(std::atomic<std::uint64_t>& highest, std::uint64_t value) {
  std::uint64_t seen = highest.load(std::memory_order_relaxed);
  while (seen < value && !highest.compare_exchange_weak(seen, value, std::memory_order_relaxed)) {
  }
}

// Adds a call to its name's fold. The count is written last, since the recorder takes the other figures only
// after it has seen a count.
void fold(Arena& arena, std::uint32_t name, std::uint64_t duration, std::uint64_t self) {
  layout::Fold& totals = arena.folds[name % layout::name_count];
  totals.total.fetch_add(duration, std::memory_order_relaxed);
  totals.self.fetch_add(self, std::memory_order_relaxed);
  raise_to(totals.inverted_min, ~duration);
  raise_to(totals.max, duration);
  totals.count.fetch_add(1);
  if (arena.header.has_folds.load() == 0) arena.header.has_folds.store(1);
}

std::uint64_t not_before(Arena& arena, std::uint64_t start, std::uint64_t end) {
  if (end >= start) return end;
  count_loss(arena, layout::Loss::clock_steps);
  return start;
}

cyclescope_scope begin(Arena& arena, std::uint32_t name) {
  Ring ring(arena);
  std::uint64_t* room = ring.reserve(1);
  cyclescope_writer& writer = ring.writer();
  cyclescope_scope scope{++writer.nesting, now(arena), writer.covered, name};
  if (room != nullptr) {
    *room = cyclescope_boundary(CYCLESCOPE_RECORD_BEGIN_, name, scope.start);
    ring.publish(1);
  } else {
    scope.name |= unopened;
    ring.note_unopened_begin();
    ring.break_nesting();
  }
  return scope;
}

void end(Arena& arena, const cyclescope_scope& scope) {
  Ring ring(arena);
  const std::uint64_t end = not_before(arena, scope.start, now(arena));
  const std::uint64_t duration = end - scope.start;
  const std::uint32_t name = scope.name & ~unopened;
  const bool opened = name == scope.name;

  cyclescope_writer& writer = ring.writer();
  std::uint64_t self = duration;
  if (ring.owns(scope.nesting)) {
    const std::uint64_t in_children = writer.covered - scope.covered;
    self = in_children < duration ? duration - in_children : 0;
    writer.covered = scope.covered + duration;
    if (!opened) ring.note_unopened_end();
  }

  if (opened && writer.nesting == scope.nesting) {
    if (std::uint64_t* room = ring.reserve(1)) {
      --writer.nesting;
      *room = cyclescope_boundary(CYCLESCOPE_RECORD_END_, name, end);
      ring.publish(1);
      return;
    }
  }
  ring.break_nesting();
  const layout::Type type =
      opened || !ring.owns(scope.nesting) ? layout::Type::exit : layout::Type::unopened_exit;
  if (ring.write(type, name, {scope.start, end, self})) return;
  if (opened && ring.owns(scope.nesting)) ring.note_folded(scope.start);
  fold(arena, name, duration, self);
}

std::uint64_t on_arena_clock(const Arena& arena, detail::Clock clock, std::uint64_t ticks) {
  return clock == arena.header.clock ? ticks : now(arena);
}

void end_span(detail::OpenSpan span, detail::Clock clock, std::uint64_t ticks, layout::SpanTags tags) {
  Arena* arena = recording_arena();
  if (arena == nullptr || !began_in_this_recording(*arena, span.start)) return;
  const std::uint64_t end = not_before(*arena, span.start, on_arena_clock(*arena, clock, ticks));
  Ring ring(*arena);
  const bool fits =
      tags.count == 0 ? ring.write(layout::Type::span_end, span.name, {span.start, end})
                      : ring.write(layout::Type::tagged_span_end, span.name, {span.start, end, tags.word()});
  if (!fits) fold(*arena, span.name, end - span.start, end - span.start);
  if (!fits && tags.count > 0) count_loss(*arena, layout::Loss::tags, tags.count);
}

}  // namespace
}  // namespace cyclescope::probe

namespace cyclescope::detail {

std::uint32_t span_name(std::string_view name) noexcept {
  layout::Arena* arena = probe::recording_arena();
  if (arena == nullptr) return 0;
  // A thread's first use of its ring takes microseconds, so it comes before the timing.
  const probe::Ring ring(*arena);
  return probe::intern(*arena, layout::NameKind::scope, name);
}

OpenSpan begin_span(std::uint32_t name, Clock clock, std::uint64_t ticks) noexcept {
  layout::Arena* arena = probe::recording_arena();
  if (arena == nullptr || name == 0) return {};
  const std::uint64_t start = probe::on_arena_clock(*arena, clock, ticks);
  probe::Ring(*arena).write(layout::Type::span_begin, name, {start});
  return {start, name};
}

void end_span(OpenSpan span, Clock clock, std::uint64_t ticks) noexcept {
  probe::end_span(span, clock, ticks, {});
}

}  // namespace cyclescope::detail

namespace probe = cyclescope::probe;
using cyclescope::layout::Arena;
using cyclescope::layout::NameKind;

cyclescope_scope cyclescope_begin_slowly(cyclescope_site* site) {
  Arena* arena = probe::recording_arena();
  if (arena == nullptr) return {};
  return probe::begin(*arena, probe::id_of(*arena, *site));
}

cyclescope_scope cyclescope_begin_named(const char* name, size_t size, const char* file, uint32_t line) {
  Arena* arena = probe::recording_arena();
  if (arena == nullptr) return {};
  return probe::begin(*arena, probe::intern(*arena, NameKind::scope, {name, size}, {file, line}));
}

cyclescope_scope cyclescope_begin_string(const char* name, const char* file, uint32_t line) {
  const std::string_view text = probe::view_of(name);
  return cyclescope_begin_named(text.data(), text.size(), file, line);
}

void cyclescope_end_slowly(uint64_t nesting, uint64_t start, uint64_t covered, uint32_t name) {
  Arena* arena = probe::recording_arena();
  if (arena != nullptr && probe::began_in_this_recording(*arena, start)) {
    probe::end(*arena, {nesting, start, covered, name});
  }
}

void cyclescope_span_begin(cyclescope_span* span, cyclescope_tag_part name) {
  namespace detail = cyclescope::detail;
  const detail::OpenSpan open =
      detail::begin_span(detail::span_name({name.text, name.bits}), detail::Clock::unread, 0);
  *span = {open.start, open.name, 0, 0};
}

void cyclescope_stretch_slowly(uint32_t type, uint32_t span_name, uint64_t span_start) {
  namespace layout = cyclescope::layout;
  Arena* arena = probe::recording_arena();
  if (arena == nullptr || !layout::is_tolerant(arena->header)) return;
  // A thread's first use of its ring takes microseconds, which are no time in a queue.
  const std::uint64_t ticks = probe::now(*arena);
  if (!probe::Ring(*arena).write(static_cast<layout::Type>(type), span_name, {span_start, ticks}))
    arena->header.lost_stretches.fetch_add(1);
}

void cyclescope_span_end(cyclescope_span* span) {
  probe::end_span({span->start, span->name}, cyclescope::detail::Clock::unread, 0,
                  {span->serial, span->tags});
  span->name = 0;
}
