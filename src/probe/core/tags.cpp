// SPDX-License-Identifier: MIT
//
// Everything about tags that the inline code leaves out.
#include "names.hpp"
#include "process.hpp"
#include "ring.hpp"

#include <algorithm>

namespace cyclescope::probe {
namespace {

// Null while nothing records, or the recorder is one that cannot read tags.
layout::Arena* arena_for_tags() {
  layout::Arena* arena = recording_arena();
  return arena != nullptr && layout::is_tolerant(arena->header) ? arena : nullptr;
}

// One site may be inlined into several places, each with a key of its own. Only the first is remembered.
std::uint32_t key_id(layout::Arena& arena, cyclescope_tag_site* site, std::string_view key) {
  const std::uint32_t known = site == nullptr ? 0 : __atomic_load_n(&site->id, __ATOMIC_ACQUIRE);
  if (known != 0 && __atomic_load_n(&site->key, __ATOMIC_RELAXED) == key.data() && site->size == key.size())
    return known;
  const std::uint32_t id = intern(arena, layout::NameKind::tag_key, key);
  const char* none = nullptr;
  if (site != nullptr && known == 0 &&
      __atomic_compare_exchange_n(&site->key, &none, key.data(), false, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    site->size = key.size();
    __atomic_store_n(&site->id, id, __ATOMIC_RELEASE);
  }
  return id;
}

// Text that is too long is written with a byte to spare, and the recorder cuts it between two characters.
bool write_tag(Ring& ring, layout::Type type, std::uint32_t key, std::initializer_list<std::uint64_t> before,
               cyclescope_tag_part value) {
  const bool is_text = value.kind == CYCLESCOPE_TAG_TEXT_;
  const std::size_t bytes = is_text ? std::min<std::uint64_t>(value.bits, detail::BoundedText::limit + 1) : 0;
  const auto words = static_cast<std::uint32_t>(before.size() + 1 + (bytes + 7) / 8);
  std::uint64_t* room = ring.reserve(1 + words);
  if (room == nullptr) return false;
  room[0] = layout::extended(type, key, words) | std::uint64_t{value.kind} << CYCLESCOPE_TAG_KIND_SHIFT_;
  room = std::copy(before.begin(), before.end(), room + 1);
  room[0] = is_text ? bytes : value.bits;
  if (is_text) std::memcpy(room + 1, value.text, bytes);
  ring.publish(1 + words);
  return true;
}

}  // namespace
}  // namespace cyclescope::probe

void cyclescope_tag_slowly(cyclescope_tag_site* site, const char* key, uint64_t key_size, uint32_t kind,
                           uint64_t bits, const char* text) {
  using namespace cyclescope;
  layout::Arena* arena = probe::arena_for_tags();
  if (arena == nullptr) return;
  const std::uint32_t id = probe::key_id(*arena, site, {key, key_size});
  probe::Ring ring(*arena);
  if (ring.innermost_is_known() && probe::write_tag(ring, layout::Type::tag, id, {}, {kind, bits, text}))
    return;
  ring.note_refused_tag(id);
  probe::count_loss(*arena, layout::Loss::tags);
}

void cyclescope_span_tag(cyclescope_span* span, cyclescope_tag_part key, cyclescope_tag_part value) {
  using namespace cyclescope;
  layout::Arena* arena = span->name == 0 ? nullptr : probe::arena_for_tags();
  if (arena == nullptr || !probe::began_in_this_recording(*arena, span->start)) return;
  if (span->tags == 0) span->serial = arena->header.tagged_spans.fetch_add(1, std::memory_order_relaxed);
  const std::uint32_t id = probe::key_id(*arena, nullptr, {key.text, key.bits});
  probe::Ring ring(*arena);
  // If this does not fit, the recorder finds one too few at the span's end, and counts them all as lost.
  probe::write_tag(ring, layout::Type::span_tag, id,
                   {span->start, layout::SpanTags{span->serial, span->tags++}.word()}, value);
}
