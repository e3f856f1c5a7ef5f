#include "record/arena/open_tags.hpp"

namespace cs::record {
namespace {

constexpr std::size_t most_held_bytes = 16U << 20U;
constexpr std::size_t most_open_spans = 1U << 16U;

std::size_t bytes_of(const store::KeyedTag& tag) {
  const auto* text = std::get_if<std::string>(&tag.value);
  return sizeof tag + (text == nullptr ? 0 : text->size());
}

std::size_t bytes_of(const OpenTags::List& list) {
  std::size_t bytes = 0;
  for (const store::KeyedTag& tag : list) bytes += bytes_of(tag);
  return bytes;
}

}  // namespace

void OpenTags::set(List& list, store::KeyedTag tag) {
  if (held_bytes_ >= most_held_bytes) {
    lose(list, tag.key);  // An earlier value must not pass for the last.
    return writer_.count_loss(store::TagLoss::no_call);
  }
  held_bytes_ -= bytes_of(list);
  writer_.set(list, std::move(tag));
  held_bytes_ += bytes_of(list);
}

void OpenTags::release(List& list) {
  held_bytes_ -= bytes_of(list);
  list.clear();
}

void OpenTags::give(List& list, store::CallTrack& track) {
  writer_.add(track, list);
  release(list);
}

void OpenTags::lose(List& list, std::optional<store::TagKey> only) {
  held_bytes_ -= bytes_of(list);
  writer_.count_loss(store::TagLoss::no_call, std::erase_if(list, [&](const store::KeyedTag& tag) {
                       return tag.key == only.value_or(tag.key);
                     }));
  held_bytes_ += bytes_of(list);
}

void OpenTags::add_to_span(SpanKey span, std::uint32_t index, std::optional<store::KeyedTag> tag) {
  // The oldest span makes room. Most likely its end was folded; if not, its end counts the loss.
  while (!spans_.empty() && !spans_.contains(span) &&
         (spans_.size() >= most_open_spans || held_bytes_ > most_held_bytes / 4 * 3))
    release(spans_.extract(spans_.begin()).mapped().list);
  OfSpan& held = spans_[span];
  ++held.seen;
  if (!tag) return;
  const auto known = std::ranges::find(held.indexes, tag->key, [](const auto& entry) { return entry.first; });
  if (known != held.indexes.end()) {
    if (known->second > index) return;
    known->second = index;
  } else if (held.indexes.size() < store::max_tags_of_a_call) {
    held.indexes.emplace_back(tag->key, index);
  }
  set(held.list, std::move(*tag));
}

bool OpenTags::has_all_of_span(SpanKey span, std::uint32_t count) const {
  const auto held = spans_.find(span);
  return held != spans_.end() && held->second.seen >= count;
}

void OpenTags::give_span(SpanKey span, std::uint32_t count, store::CallTrack& track) {
  auto held = spans_.extract(span);
  if (held && held.mapped().seen >= count) return give(held.mapped().list, track);
  if (held) release(held.mapped().list);
  writer_.count_loss(store::TagLoss::no_call, count);
}

void OpenTags::forget_all() {
  for (auto& [key, held] : std::exchange(spans_, {})) release(held.list);
}

}  // namespace cs::record
