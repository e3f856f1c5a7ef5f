#include "store/tag_totals.hpp"

#include "store/chunk_tags.hpp"
#include "store/summary_codec.hpp"

#include <algorithm>

namespace cs::store {
namespace {

enum class KeyForm : std::uint8_t { values, crowd, crowd_with_texts };

// Replaces the values of either kind of key with what a crowd knows of them.
template <typename Key>
TagCrowd& crowd_of(Key& key) {
  TagCrowd& crowd = key.crowd ? *key.crowd : key.crowd.emplace();
  if (key.values.empty()) return crowd;
  for (const auto& entry : std::exchange(key.values, {})) crowd.add(entry.first);
  return crowd;
}

bool is_less(const TagValue& a, const TagValue& b) {
  return a.index() == b.index() ? a < b : number_of(a) < number_of(b);
}

std::size_t text_bytes_of(const TagValue& value) {
  const auto* text = std::get_if<std::string>(&value);
  return text == nullptr ? 0 : text->size();
}

}  // namespace

void TagCrowd::add(const TagValue& value) {
  if (std::holds_alternative<std::string>(value)) {
    has_texts = true;
  } else if (!numbers) {
    numbers.emplace(value, value);
  } else if (is_less(numbers->second, value)) {
    numbers->second = value;
  } else if (is_less(value, numbers->first)) {
    numbers->first = value;
  }
}

void TagCrowd::merge(const TagCrowd& other) {
  has_texts |= other.has_texts;
  if (!other.numbers) return;
  add(other.numbers->first);
  add(other.numbers->second);
}

bool TagCrowd::may_meet(const TagCondition& condition) const {
  const std::optional<TagCondition::Numbers>& wanted = condition.numbers();
  return has_texts || (numbers && wanted && !is_less(wanted->second, numbers->first) &&
                       !is_less(numbers->second, wanted->first));
}

void TagTotals::Value::merge(const Value& other) {
  calls.merge(other.calls);
  followers += other.followers;
  repeats += other.repeats;
}

void TagTotals::Key::merge(const Key& other) {
  for (const auto& [value, more] : other.values) crowd ? crowd->add(value) : values[value].merge(more);
  if (other.crowd || values.size() > max_values) crowd_of(*this).merge(other.crowd.value_or(TagCrowd()));
}

bool TagTotals::Key::may_meet(const TagCondition& condition) const {
  return crowd
             ? crowd->may_meet(condition)
             : std::ranges::any_of(values, [&](const auto& entry) { return condition.accepts(entry.first); });
}

void TagTotals::merge(const TagTotals& other) {
  for (const auto& [name, key] : other.keys) keys[name].merge(key);
}

std::size_t TagTotals::summaries() const {
  std::size_t count = 0;
  for (const auto& [name, key] : keys) count += std::max<std::size_t>(key.values.size(), 1);
  return count;
}

std::size_t TagTotals::bytes_in_memory() const {
  std::size_t bytes = 0;
  for (const auto& [name, key] : keys) {
    bytes += sizeof key + name.second.size();
    for (const auto& [value, totals] : key.values)
      bytes += text_bytes_of(value) + bytes_held_by(totals.calls);
  }
  return bytes;
}

Bytes encode(const TagTotals& totals) {
  ByteWriter out;
  for (const auto& [name, key] : totals.keys) {
    out.natural(index_of(name.first));
    write_tag_text(name.second, out);
    out.natural(index_of(!key.crowd             ? KeyForm::values
                         : key.crowd->has_texts ? KeyForm::crowd_with_texts
                                                : KeyForm::crowd));
    std::vector<TagValue> values;
    values.reserve(key.values.size());
    for (const auto& entry : key.values) values.push_back(entry.first);
    if (key.crowd && key.crowd->numbers) values = {key.crowd->numbers->first, key.crowd->numbers->second};
    const Bytes encoded = encode_tag_values(values);
    out.natural(encoded.size());
    out.raw(encoded);
    for (const auto& [value, its_totals] : key.values) {
      write_durations(its_totals.calls, out);
      out.count(its_totals.followers);
      out.count(its_totals.repeats);
    }
  }
  return with_checksum(out.take());
}

TagTotals TagTotals::decode(ByteView bytes) {
  TagTotals totals;
  for (ByteReader in(verified(bytes)); !in.empty();) {
    const NameId scope{in.word()};
    Key key;
    std::string text = read_tag_text(in);
    const auto form = static_cast<KeyForm>(in.natural_up_to(index_of(KeyForm::crowd_with_texts)));
    if (form != KeyForm::values) key.crowd = TagCrowd{std::nullopt, form == KeyForm::crowd_with_texts};
    std::size_t room = max_values;
    for (const TagValue& value : decode_tag_values(in.raw(in.length()), room)) {
      if (key.crowd) {
        key.crowd->add(value);
        continue;
      }
      const Value& read = key.values[value] = {read_durations(in), in.count(), in.count()};
      if (read.repeats > read.followers || read.followers > read.calls.count)
        throw Malformed("a tag's counts do not fit together");
    }
    totals.keys[{scope, std::move(text)}] = std::move(key);
  }
  return totals;
}

void TagTally::add(Key& key, const TagValue& value, const Call& call) {
  constexpr std::size_t most_values = 2048;
  constexpr std::size_t longest_text_bytes = 256;
  if (key.crowd) return key.crowd->add(value);
  const auto [entry, added] = key.values.try_emplace(value);
  if (added && (++values_ > most_values || key.values.size() > TagTotals::max_values ||
                text_bytes_of(value) > longest_text_bytes)) {
    values_ -= key.values.size();
    crowd_of(key);
    return;
  }
  Value& totals = entry->second;
  totals.calls.add(call);
  totals.followers += key.latest != nullptr ? 1 : 0;
  totals.repeats += std::exchange(key.latest, &totals) == &totals ? 1 : 0;
}

TagTotals TagTally::take() {
  TagTotals totals;
  for (auto& [name, key] : keys_) {
    TagTotals::Key& taken = totals.keys[name];
    taken.crowd = std::move(key.crowd);
    for (auto& [value, sums] : key.values)
      taken.values[value] = {sums.calls.take(), sums.followers, sums.repeats};
  }
  keys_.clear();
  values_ = 0;
  return totals;
}

}  // namespace cs::store
