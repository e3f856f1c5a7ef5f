#include "record/arena/ring_tags.hpp"

#include "base/units.hpp"

#include <cfloat>
#include <cmath>

namespace cs::record {
namespace {

std::uint64_t word_at(RingTags::Payload words, std::size_t index) {
  if (index >= words.size()) throw Garbage();
  return __atomic_load_n(&words[index], __ATOMIC_RELAXED);
}

// 0.1f is 0.1 to its user, and not 0.10000000149011612.
double as_written(float number) { return parse_number(fmt::to_string(number)).value_or(number); }

}  // namespace

std::optional<store::KeyedTag> RingTags::decode(std::uint64_t word, Payload value) {
  store::TagWriter& writer = context_.tags.writer();
  const std::uint64_t bits = word_at(value, 0);
  const std::optional<store::TagKey> key = context_.names.tag_key(layout::name_of(word));
  if (!key) {
    writer.count_loss(store::TagLoss::too_many_keys);
    return std::nullopt;
  }
  switch (layout::tag_kind_of(word)) {
    case CYCLESCOPE_TAG_SIGNED_: return {{*key, static_cast<std::int64_t>(bits)}};
    case CYCLESCOPE_TAG_UNSIGNED_: return {{*key, tag_value_of(bits)}};
    case CYCLESCOPE_TAG_DOUBLE_: return {{*key, tag_value_of(std::bit_cast<double>(bits))}};
    case CYCLESCOPE_TAG_FLOAT_: {
      const auto number = std::bit_cast<double>(bits);
      return {{*key,
               tag_value_of(std::abs(number) <= FLT_MAX ? as_written(static_cast<float>(number)) : number)}};
    }
    case CYCLESCOPE_TAG_TEXT_:
      if (bits > value.subspan(1).size_bytes()) throw Garbage();
      // The program could write over the ring while the text is being checked, so it is copied first.
      return {{*key, writer.text_value(std::string(reinterpret_cast<const char*>(value.data() + 1), bits))}};
    default: count_unknown_record(context_.builder); return std::nullopt;
  }
}

// A scope that outlived the one around it is still the innermost, unless it is that of a coroutine that
// sleeps. The two cannot be told apart.
bool RingTags::scopes_overlap() {
  while (!unnested_.empty() && !context_.unnested.is_open(unnested_.back().first, unnested_.back().second))
    unnested_.pop_back();
  return !unnested_.empty() && unnested_.back().second >= track_.frames().back().start;
}

void RingTags::read_tag(std::uint64_t word, Payload payload) {
  std::optional<store::KeyedTag> tag = decode(word, payload);
  if (!tag) return;
  if (track_.frames().empty() || scopes_overlap())
    return context_.tags.writer().count_loss(store::TagLoss::no_call);
  stack_.set(track_.frames().size(), std::move(*tag));
}

void RingTags::note_folded() {
  if (OpenTags::List* tags = stack_.leave(track_.frames().size())) context_.tags.lose(*tags);
}

// Its tags may have been meant for the call around it, as when coroutines take turns, so they are dropped.
void RingTags::note_unnested() {
  const store::CallTrack::Frame& frame = track_.frames().back();
  constexpr std::size_t most_followed = 1024;
  if (unnested_.size() == most_followed)
    unnested_.erase(unnested_.begin(), unnested_.begin() + most_followed / 2);
  unnested_.insert(std::ranges::upper_bound(unnested_, frame.start, {}, &std::pair<NameId, Ticks>::second),
                   {frame.name, frame.start});
  note_folded();
}

std::size_t RingTags::note_left_open() {
  OpenTags::List* tags = stack_.leave(track_.frames().size());
  const std::size_t count = tags == nullptr ? 0 : tags->size();
  if (tags != nullptr) context_.tags.release(*tags);
  return count;
}

// Which of the open calls it was meant for is not known.
void RingTags::read_refused_tag(std::uint64_t word) {
  const std::uint32_t id = layout::name_of(word);
  const std::optional<store::TagKey> key = context_.names.tag_key(id);
  if (key || id == layout::overflow_name) stack_.lose_everywhere(key);
}

void RingTags::take_span_tag(std::uint64_t word, Payload payload) {
  const layout::SpanTags place = layout::SpanTags::in(word_at(payload, 1));
  context_.tags.add_to_span({context_.timebase.past_ticks_of(word_at(payload, 0)), place.serial}, place.count,
                            decode(word, payload.subspan(2)));
}

void RingTags::read_span_tag(std::uint64_t word, Payload payload) {
  span_tags_ahead_ > 0 ? void(--span_tags_ahead_) : take_span_tag(word, payload);
}

// Rings are read one after another, so a span's end may be read before a tag that another thread had set.
void RingTags::note_span_end(Ticks start, layout::SpanTags tags) {
  if (!context_.tags.has_all_of_span({start, tags.serial}, tags.count)) context_.look_ahead(*this);
  context_.tags.give_span({start, tags.serial}, tags.count, track_);
}

void RingTags::look_ahead(std::uint32_t position, std::uint32_t end) {
  const Payload pool(context_.arena.memory().pool);
  if (looked_until_) position = *looked_until_;
  for (std::uint32_t records = 0; position != end; ++records) {
    if (records > layout::pool_words) throw Garbage();
    const std::uint64_t word = word_at(pool, position++);
    if (layout::kind_of(word) != layout::Kind::extended) continue;
    const std::uint32_t words = layout::payload_words_of(word);
    if (words > pool.size() - position) throw Garbage();
    if (layout::type_of(word) == layout::Type::span_tag) {
      take_span_tag(word, pool.subspan(position, words));
      ++span_tags_ahead_;
    }
    position = layout::type_of(word) == layout::Type::link ? layout::name_of(word) * layout::block_words
                                                           : position + words;
  }
  looked_until_ = end;
}

}  // namespace cs::record
