// The statistics of some calls, by the values of their tags.
#pragma once

#include "model/summary.hpp"
#include "model/tags.hpp"
#include "store/bytes.hpp"

#include <map>
#include <unordered_map>

namespace cs::store {

// What is known of a key's values when they are too many, or too long, to keep apart.
struct TagCrowd {
  std::optional<TagCondition::Numbers> numbers;  // the lowest and the highest
  bool has_texts = false;

  void add(const TagValue& value);
  void merge(const TagCrowd& other);
  [[nodiscard]] bool may_meet(const TagCondition& condition) const;
  bool operator==(const TagCrowd&) const = default;
};

struct TagTotals {
  static constexpr std::size_t max_values = 256;  // of a key

  struct Value {
    DurationSummary calls;
    // Those of the calls that are known to come after another with the key, and of those, the ones that have
    // the same value as that call. They tell how long the value's runs are.
    std::int64_t followers = 0;
    std::int64_t repeats = 0;

    void merge(const Value& other);
    bool operator==(const Value&) const = default;
  };
  struct Key {
    std::map<TagValue, Value> values;
    std::optional<TagCrowd> crowd;  // in place of the values

    void merge(const Key& other);
    [[nodiscard]] bool may_meet(const TagCondition& condition) const;
    bool operator==(const Key&) const = default;
  };
  using ScopeKey = std::pair<NameId, std::string>;
  std::map<ScopeKey, Key> keys;

  void merge(const TagTotals& other);

  [[nodiscard]] std::size_t summaries() const;
  [[nodiscard]] std::size_t bytes_in_memory() const;
  bool operator==(const TagTotals&) const = default;

  // Throws Malformed.
  static TagTotals decode(ByteView bytes);
};

Bytes encode(const TagTotals& totals);

// Makes TagTotals, in bounded memory.
class TagTally {
 public:
  struct Value {
    DurationAccumulator calls;
    std::int64_t followers = 0;
    std::int64_t repeats = 0;
  };
  struct Key {
    std::unordered_map<TagValue, Value> values;
    std::optional<TagCrowd> crowd;
    const Value* latest = nullptr;
  };

  // The reference is good until `take`.
  Key& key(NameId scope, const std::string& text) { return keys_[{scope, text}]; }
  void add(Key& key, const TagValue& value, const Call& call);
  TagTotals take();

 private:
  std::map<TagTotals::ScopeKey, Key> keys_;
  std::size_t values_ = 0;
};

}  // namespace cs::store
