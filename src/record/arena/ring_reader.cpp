#include "record/arena/ring_reader.hpp"

namespace cs::record {
namespace {

using layout::block_words;
using layout::Type;

std::uint32_t claim_start(SharedArena& arena, std::uint32_t block) {
  arena.claim(block);
  return block * block_words;
}

Ticks length_of(std::uint64_t ticks) {
  return static_cast<Ticks>(std::min<std::uint64_t>(ticks, end_of_time));
}

}  // namespace

RingReader::RingReader(RingContext& context, const layout::Slot& slot, ThreadId thread,
                       std::uint32_t first_block)
    : context_(context),
      slot_(slot),
      track_(context.builder.open_track(thread)),
      position_(claim_start(context.arena, first_block)) {}

void RingReader::drain() {
  const std::uint32_t end = __atomic_load_n(&slot_.writer.position, __ATOMIC_ACQUIRE);
  if (end != position_) {
    if (end >= layout::pool_words) throw Garbage();
    constexpr Ticks period = Ticks{1} << CYCLESCOPE_TIME_BITS_;
    const Timebase& timebase = context_.timebase;
    now_ = timebase.ticks_now();
    latest_ = now_ + static_cast<Ticks>(timebase.ticks_per_second() / 1000);
    // If the recorder was stopped for hours, the rings filled up soon after it last read them.
    horizon_.ticks = std::min(now_, context_.previous_drain + period / 2) + period / 64;
    horizon_.raw = static_cast<std::uint64_t>(horizon_.ticks - timebase.ticks_of(0));
  }
  unread_from_ns_.reset();
  for (std::uint32_t blocks = 0; position_ != end && !unread_from_ns_; ++blocks) {
    if (blocks > layout::block_count) throw Garbage();
    read_block(end);
  }
  tags_.note_stopped_reading();
  context_.builder.add_loss("clock-leaps", std::exchange(times_ahead_, 0), clock_leaps_detail);
  if (unread_from_ns_) return;

  // Anything published since may be a call that began after the folded ones.
  const std::uint64_t folded_from = slot_.folded_from.load(std::memory_order_acquire);
  if (folded_from != 0 && __atomic_load_n(&slot_.writer.position, __ATOMIC_ACQUIRE) == end)
    drop_folded(context_.timebase.past_ticks_of(folded_from));
}

void RingReader::look_ahead(const RingTags& asker) {
  if (&asker != &tags_)
    tags_.look_ahead(position_, __atomic_load_n(&slot_.writer.position, __ATOMIC_ACQUIRE));
}

std::uint32_t RingReader::read_plain(std::span<const std::uint64_t> words) {
  const auto read = [word_at = words.data(), scopes = context_.names.known_scopes(), horizon = horizon_](
                        std::size_t index, store::CallTrack::Boundary& boundary) {
    const std::uint64_t word = __atomic_load_n(word_at + index, __ATOMIC_RELAXED);
    const layout::Kind kind = layout::kind_of(word);
    const std::uint32_t id = layout::name_of(word);
    if ((kind != layout::Kind::begin && kind != layout::Kind::end) || id >= scopes.size()) return false;
    boundary = {kind == layout::Kind::begin, scopes[id], horizon.time_of(word)};
    return boundary.name != ProbeNames::unknown;
  };
  const std::size_t room = max_depth - track_.frames().size();
  return static_cast<std::uint32_t>(
      track_.add_plain(std::min(words.size(), room), latest_, tags_.depth(), read));
}

void RingReader::read_block(std::uint32_t end) {
  const std::uint64_t* pool = context_.arena.memory().pool.data();
  const std::uint32_t block = position_ / block_words;
  const std::uint32_t limit = end / block_words == block ? end : (block + 1) * block_words;
  for (std::uint32_t position = position_; position < limit;) {
    position += read_plain({pool + position, limit - position});
    if (position == limit) break;
    const std::uint64_t word = __atomic_load_n(pool + position++, __ATOMIC_RELAXED);
    const layout::Kind kind = layout::kind_of(word);
    if (kind == layout::Kind::begin) {
      if (track_.frames().size() == max_depth) [[unlikely]] {
        while (!track_.frames().empty()) abandon_innermost();
        lost_its_stack_ = true;
      }
      track_.begin(context_.names.scope(layout::name_of(word)), widen(word), horizon_.time_of(word));
    } else if (kind == layout::Kind::end) {
      if (!track_.frames().empty() &&
          track_.frames().back().name == context_.names.scope(layout::name_of(word))) [[likely]] {
        track_.end(widen(word));
        tags_.note_end();
      } else {
        read_unmatched_end();
      }
    } else if (const std::uint32_t words = layout::payload_words_of(word);
               kind != layout::Kind::extended || words > limit - position) {
      throw Garbage();
    } else if (layout::type_of(word) == Type::link) {
      position_ = claim_start(context_.arena, layout::name_of(word));
      context_.arena.release(block);
      return;
    } else if (must_wait(word, {pool + position, words})) {
      position_ = position - 1;
      return;
    } else {
      read_extended(word, {pool + position, words});
      position += words;
    }
  }
  if (limit != end || end / block_words != block || position_ > end) throw Garbage();
  position_ = end;
}

void RingReader::read_unmatched_end() const {
  if (!lost_its_stack_) throw Garbage();
  context_.builder.add_loss(
      "too-deep", 1, fmt::format("calls that were open when their thread was {} scopes deep", max_depth));
}

Ticks RingReader::believable(Ticks stated) { return not_after_now(std::max(stated, now_ - end_of_time)); }

Nanos RingReader::ns_of(Ticks stated) {
  return std::clamp<Nanos>(context_.builder.clock().ns_at(believable(stated)), 0, end_of_time - 1);
}

bool RingReader::must_wait(std::uint64_t word, std::span<const std::uint64_t> payload) {
  const Type type = layout::type_of(word);
  if ((type != Type::event && type != Type::value) || payload.empty()) return false;
  const Ticks stated = context_.timebase.past_ticks_of(__atomic_load_n(payload.data(), __ATOMIC_RELAXED));
  const Nanos time_ns =
      std::max<Nanos>(context_.builder.clock().ns_at(std::clamp(stated, now_ - end_of_time, now_)), 0);
  if (allowed_words_ < payload.size()) {
    // After a step back of the clock, waiting would hold back the very events that this ring waits for.
    if (!context_.reads_to_the_end && time_ns > latest_event_ns_ &&
        !context_.events.has_room_after(latest_event_ns_)) {
      unread_from_ns_ = time_ns;
      return true;
    }
    allowed_words_ = std::max<std::size_t>(block_words, payload.size());
  }
  allowed_words_ -= payload.size();
  latest_event_ns_ = time_ns;
  return false;
}

// Such a call was open when the clock was changed, and was counted as a loss then.
bool RingReader::is_on_another_clock(std::uint64_t start) const {
  const std::optional<Ticks> since = context_.timebase.changed_at();
  const Ticks stated = context_.timebase.ticks_of(start);
  return since && (stated < *since || stated > latest_);
}

void RingReader::read_extended(std::uint64_t word, std::span<const std::uint64_t> payload) {
  const auto field = [&](std::size_t index) {
    if (index >= payload.size()) throw Garbage();
    return __atomic_load_n(&payload[index], __ATOMIC_RELAXED);
  };
  const auto time = [&](std::size_t index) { return context_.timebase.past_ticks_of(field(index)); };
  const std::uint32_t id = layout::name_of(word);
  ProbeNames& names = context_.names;
  const Type type = layout::type_of(word);
  if ((type == Type::exit || type == Type::unopened_exit || type == Type::span_end ||
       type == Type::tagged_span_end) &&
      is_on_another_clock(field(0)))
    return;
  switch (type) {
    case Type::gap: return drop_folded(time(0));
    case Type::exit: return read_exit(names.scope(id), time(0), time(1), length_of(field(2)));
    case Type::unopened_exit:
      return track_.add_unnested(names.scope(id), believable(time(0)), believable(time(1)),
                                 length_of(field(2)));
    case Type::span_begin: return read_span_begin(names.scope(id), time(0));
    case Type::enter: return read_enter({time(0), names.scope(id)}, ns_of(time(1)));
    case Type::leave: return read_leave({time(0), names.scope(id)}, ns_of(time(1)));
    case Type::span_end: return add_unnested(names.scope(id), time(0), time(1), std::nullopt);
    case Type::tag: return tags_.read_tag(word, payload);
    case Type::refused_tag: return tags_.read_refused_tag(word);
    case Type::span_tag: return tags_.read_span_tag(word, payload);
    case Type::tagged_span_end:
      add_unnested(names.scope(id), time(0), time(1), std::nullopt);
      return tags_.note_span_end(time(0), layout::SpanTags::in(field(2)));
    case Type::value:
      return context_.events.add_value(names.value(id), ns_of(time(0)), std::bit_cast<double>(field(1)));
    case Type::event: {
      const std::uint64_t size = field(1);
      if (size > cyclescope::detail::BoundedText::max_size || size > payload.subspan(2).size_bytes())
        throw Garbage();
      return context_.events.add_event({ns_of(time(0)),
                                        names.event_type(id),
                                        track_.thread(),
                                        {reinterpret_cast<const char*>(payload.data() + 2), size}});
    }
    case Type::counts: return context_.counted.add(track_, names.scope(id), payload);
    case Type::link: throw Garbage();
  }
  count_unknown_record(context_.builder);
}

void RingReader::read_exit(NameId name, Ticks start, Ticks end, Ticks self) {
  const auto frames = track_.frames();
  auto frame = frames.rbegin();
  while (frame != frames.rend() && frame->start >= start && (frame->start != start || frame->name != name))
    ++frame;
  if (frame == frames.rend() || frame->start != start) return add_unnested(name, start, end, self);
  for (auto inside = frame - frames.rbegin(); inside > 0; --inside) abandon_innermost();
  track_.exit(believable(end), self);
  tags_.note_end();
}

void RingReader::add_unnested(NameId name, Ticks start, Ticks end, std::optional<Ticks> self) {
  const std::optional<ThreadId> first_thread = context_.unnested.note_end(name, start);
  track_.add_unnested(name, believable(start), believable(end), self, first_thread != track_.thread());
  if (!self) context_.courses.note_end({start, name}, track_.last_outlier(), first_thread);
}

void RingReader::read_span_begin(NameId name, Ticks start) {
  if (context_.unnested.note_begin(name, start, {track_.thread(), ns_of(start)}))
    context_.courses.note_first_thread({start, name}, track_.thread());
}

void RingReader::read_enter(OpenCourses::Key span, Nanos time_ns) {
  context_.courses.enter(span, track_.thread(), time_ns);
  constexpr std::size_t most_watched = 64;
  if (stretches_.size() == most_watched) stretches_.erase(stretches_.begin());
  stretches_.push_back({span.first, span.second, time_ns});
}

void RingReader::read_leave(OpenCourses::Key span, Nanos time_ns) {
  context_.courses.leave(span, track_.thread(), time_ns);
  const auto latest =
      std::find_if(stretches_.rbegin(), stretches_.rend(), [span](const OpenStretch& stretch) {
        return OpenCourses::Key(stretch.span_start, stretch.span_name) == span;
      });
  if (latest != stretches_.rend()) stretches_.erase(std::next(latest).base());
}

OpenWork RingReader::open_work() {
  std::erase_if(stretches_, [this](const OpenStretch& stretch) {
    return !context_.courses.is_open({stretch.span_start, stretch.span_name});
  });
  for (OpenStretch& stretch : stretches_) stretch.typical_ns = context_.courses.typical_ns(stretch.span_name);
  return {&track_, stretches_};
}

void RingReader::drop_folded(Ticks from) {
  while (!track_.frames().empty() && track_.frames().back().start >= from) {
    tags_.note_folded();
    track_.drop();
  }
}

void RingReader::abandon_innermost(bool ring_has_ended) {
  const store::CallTrack::Frame& frame = track_.frames().back();
  const std::size_t tags = ring_has_ended ? tags_.note_left_open() : 0;
  tags_.note_unnested();
  context_.unnested.note_begin(frame.name, frame.start,
                               {track_.thread(), frame.start_ns, ring_has_ended, tags});
  track_.drop();
}

void RingReader::finish() {
  while (!track_.frames().empty()) abandon_innermost(true);
  context_.builder.close_track(track_);
  context_.arena.release(position_ / block_words);
}

}  // namespace cs::record
