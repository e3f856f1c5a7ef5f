#include "record/arena/open_tags.hpp"

namespace cs::record {
namespace {

constexpr std::size_t most_held_bytes = 16U << 20U;
constexpr std::size_t most_waiting_calls = 1U << 16U;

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
  held_bytes_ -= bytes_of(list);
  if (held_bytes_ < most_held_bytes) {
    writer_.set(list, std::move(tag));
  } else {
    // An earlier value of the key must not pass for the last.
    std::erase_if(list, [&](const store::KeyedTag& other) { return other.key == tag.key; });
    writer_.count_loss(store::TagLoss::no_call);
  }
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

void OpenTags::lose(List& list) {
  writer_.count_loss(store::TagLoss::no_call, list.size());
  release(list);
}

// The oldest goes first. Most likely its end was folded, and will never come.
template <typename Key, typename Held>
void OpenTags::make_room(std::map<Key, Held>& waiting, auto list_of) {
  while (!waiting.empty() && (waiting.size() >= most_waiting_calls || held_bytes_ > most_held_bytes / 4 * 3))
    lose(std::invoke(list_of, waiting.extract(waiting.begin()).mapped()));
}

void OpenTags::park(List& list, NameId name, store::Ticks start) {
  make_room(parked_, std::identity());
  List& parked = parked_[{start, name}];
  lose(parked);
  parked.swap(list);
}

void OpenTags::give_parked(NameId name, store::Ticks start, store::CallTrack& track) {
  if (auto parked = parked_.extract({start, name})) give(parked.mapped(), track);
}

void OpenTags::add_to_span(SpanKey span, std::uint32_t index, std::optional<store::KeyedTag> tag) {
  if (!spans_.contains(span)) make_room(spans_, &OfSpan::list);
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

void OpenTags::give_span(SpanKey span, store::CallTrack& track) {
  if (auto held = spans_.extract(span)) give(held.mapped().list, track);
}

void OpenTags::forget_all() {
  for (auto& [key, list] : std::exchange(parked_, {})) release(list);
  for (auto& [key, held] : std::exchange(spans_, {})) release(held.list);
}

}  // namespace cs::record
