#include "store/tag_writer.hpp"

#include "base/text.hpp"

#include <cyclescope/detail/common.hpp>

namespace cs::store {
namespace {

using cyclescope::detail::BoundedText;

constexpr std::size_t max_keys_of_scopes = 1U << 16U;

Loss describe(TagLoss loss, std::int64_t count) {
  switch (loss) {
    case TagLoss::too_many_keys:
      return {"tag-keys", count,
              fmt::format("tags whose keys came after the first {}, or after {} pairs of a scope and a key",
                          max_tag_keys, max_keys_of_scopes)};
    case TagLoss::too_many_on_a_call:
      return {"tags-on-a-call", count,
              fmt::format("tags beyond the {} that one call can have", max_tags_of_a_call)};
    case TagLoss::too_long:
      return {
          "long-tags", count,
          fmt::format("tags whose text was cut to {} bytes, and ends in an ellipsis", BoundedText::limit)};
    case TagLoss::no_call: break;
  }
  return {
      "tags-with-no-call", count,
      "tags that no call got: no recorded scope was open, scopes overlapped or moved to another thread, the "
      "ring was full, or too many tagged calls were open"};
}

std::string bounded_text(std::string_view bytes) { return to_valid_utf8(BoundedText(bytes).view()); }

// The ellipsis of a cut, and the four characters of an escaped byte, take stored text beyond the limit.
bool could_be_stored(std::string_view text) {
  if (text.ends_with(BoundedText::ellipsis)) text.remove_suffix(BoundedText::ellipsis.size());
  std::size_t bytes = 0;
  for (std::size_t place = 0; place < text.size() && bytes <= BoundedText::limit; ++bytes)
    place += text.substr(place).starts_with("\\x") ? 4U : 1U;
  return bytes <= BoundedText::limit;
}

// What a value takes in memory until its chunk is encoded, in a list and in a hash table.
std::size_t bytes_while_open(const TagValue& value) {
  const auto* text = std::get_if<std::string>(&value);
  return 128 + (text == nullptr ? 0 : 2 * text->size());
}

}  // namespace

std::optional<TagKey> TagWriter::key(std::string_view text) {
  std::string valid = bounded_text(text);
  if (const auto known = key_of_.find(valid); known != key_of_.end()) return known->second;
  if (keys_.size() == max_tag_keys) return std::nullopt;
  keys_.push_back(valid);
  return key_of_[std::move(valid)] = TagKey{static_cast<std::uint32_t>(keys_.size() - 1)};
}

TagValue TagWriter::text_value(std::string_view bytes) {
  if (bytes.size() > BoundedText::limit) count_loss(TagLoss::too_long);
  return bounded_text(bytes);
}

TagValue TagWriter::imported_text_value(std::string_view bytes) {
  if (bytes.size() > BoundedText::limit && could_be_stored(bytes)) return to_valid_utf8(bytes);
  return text_value(bytes);
}

void TagWriter::set(std::vector<KeyedTag>& tags, KeyedTag tag) {
  if (const auto same = std::ranges::find(tags, tag.key, &KeyedTag::key); same != tags.end()) {
    same->value = std::move(tag.value);
  } else if (tags.size() < max_tags_of_a_call) {
    tags.push_back(std::move(tag));
  } else {
    count_loss(TagLoss::too_many_on_a_call);
  }
}

bool TagWriter::note_key(NameId scope, TagKey key) {
  if (keys_of_scopes_.size() == max_keys_of_scopes) return keys_of_scopes_.contains({scope, key});
  if (keys_of_scopes_.emplace(scope, key).second) key_rows_.push_back({scope, keys_[index_of(key)]});
  return true;
}

void TagWriter::note_if_worst(const CallTrack& track, std::span<const KeyedTag> tags) {
  constexpr std::size_t most_scopes = 256;
  constexpr std::size_t most_bytes = 8U << 10U;
  if (worst_.size() == most_scopes && !worst_.contains(track.last_name())) return;
  std::vector<WorstTagged>& worst = worst_[track.last_name()];
  const Outlier call = track.last_outlier();
  if (worst.size() == WorstTagRow::of_a_scope && call.duration_ns <= worst.front().call.duration_ns) return;
  std::size_t bytes = 0;
  for (const KeyedTag& tag : tags) bytes += bytes_while_open(tag.value);
  if (bytes > most_bytes) return;
  if (worst.size() == WorstTagRow::of_a_scope) worst.erase(worst.begin());
  const auto place =
      std::ranges::find_if(worst, [&](const WorstTagged& other) { return slower(other.call, call); });
  worst.insert(place, {call, {tags.begin(), tags.end()}});
}

void TagWriter::move_worst_into(Batch& batch) {
  for (auto& [scope, calls] : worst_) {
    for (WorstTagged& worst : calls) {
      if (worst.unwritten.empty()) continue;
      ChunkTags tags;
      for (KeyedTag& tag : std::exchange(worst.unwritten, {}))
        tags.columns.push_back({keys_[index_of(tag.key)], {std::move(tag.value)}, {0}, {0}});
      batch.add(WorstTagRow{scope, worst.call, encode(tags)});
    }
  }
}

void TagWriter::add(CallTrack& track, std::span<const KeyedTag> tags) {
  if (tags.empty()) return;
  encode_closed_chunks();
  note_if_worst(track, tags);
  const CallPlace place = track.last_call();
  OpenChunk& chunk = open_[place.chunk];
  const Call& call = track.last_ended();
  TagTally& tally = tallies_[Bucket::at(call.end_ns())];
  for (const KeyedTag& tag : tags) {
    auto open = std::ranges::find(chunk.columns, tag.key, &OpenColumn::key);
    if (open == chunk.columns.end()) open = chunk.columns.insert(open, {tag.key, {keys_[index_of(tag.key)]}});
    if (open->last_scope != call.name) {
      if (!note_key(call.name, tag.key)) {
        count_loss(TagLoss::too_many_keys);
        continue;
      }
      open->last_scope = call.name;
      open->totals = &tally.key(call.name, open->column.key);
    }
    tally.add(*open->totals, tag.value, call);
    ChunkTags::Column& column = open->column;
    const auto [entry, added] = open->index_of_value.try_emplace(tag.value, column.values.size());
    if (added) {
      column.values.push_back(tag.value);
      chunk.bytes += bytes_while_open(tag.value);
      open_bytes_ += bytes_while_open(tag.value);
    }
    column.calls.push_back(place.index);
    column.value_of.push_back(entry->second);
  }
  // Values that are all different make chunks shorter, and so cost no more memory than a few do.
  constexpr std::size_t most_open_bytes = 4U << 20U;
  constexpr std::size_t least_worth_closing = 8U << 10U;
  if (open_bytes_ > most_open_bytes && chunk.bytes > least_worth_closing) track.close_chunk();
}

void TagWriter::add(CallTrack& track, const Tags& tags) {
  std::vector<KeyedTag> keyed;
  for (const Tag& tag : tags) {
    const auto* text = std::get_if<std::string>(&tag.value);
    if (const std::optional<TagKey> id = key(tag.key)) {
      set(keyed, {*id, text == nullptr ? tag.value : text_value(*text)});
    } else {
      count_loss(TagLoss::too_many_keys);
    }
  }
  add(track, keyed);
}

void TagWriter::encode_closed_chunks() {
  for (; chunks_seen_ < calls_.chunks.size(); ++chunks_seen_) {
    const ChunkRow& closed = calls_.chunks[chunks_seen_];
    auto open = open_.extract(closed.id);
    if (!open) continue;
    open_bytes_ -= open.mapped().bytes;
    ChunkTags tags;
    for (OpenColumn& each : open.mapped().columns) tags.columns.push_back(std::move(each.column));
    rows_.push_back({closed.id, closed.during, encode(tags)});
  }
}

void TagWriter::move_into(Batch& batch) {
  encode_closed_chunks();
  chunks_seen_ = 0;
  move_worst_into(batch);
  batch.rows<TagRow>() = std::exchange(rows_, {});
  batch.rows<TagKeyRow>() = std::exchange(key_rows_, {});
  for (const auto& [loss, count] : std::exchange(losses_, {})) {
    if (count > 0) batch.add(describe(loss, count));
  }
}

}  // namespace cs::store
