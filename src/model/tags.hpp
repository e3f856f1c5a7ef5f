// A tag is a key and a value on one call, such as batch=64.
#pragma once

#include "model/table.hpp"

namespace cs {

// A double is finite and not whole, and text is valid UTF-8.
using TagValue = std::variant<std::int64_t, double, std::string>;

// Equal numbers give equal values. One that JSON or a signed integer cannot hold becomes its text.
TagValue tag_value_of(double number);
TagValue tag_value_of(std::uint64_t number);

// Every digit of a number.
std::string text_of(const TagValue& value);
// Empty for text.
std::optional<Number> number_of(const TagValue& value);

struct Tag {
  std::string key;
  TagValue value;
  bool operator==(const Tag&) const = default;
};
using Tags = std::vector<Tag>;

// The text of a JSON object, or missing if there are none.
Cell json_cell(const Tags& tags);

// What a call's tag of one key must be: one text, or a number within a range that includes both its ends.
class TagCondition {
 public:
  using Numbers = std::pair<TagValue, TagValue>;

  TagCondition(std::string key, const TagValue& value) : TagCondition(std::move(key), value, value) {}
  // The two are numbers, or the same text.
  TagCondition(std::string key, const TagValue& lowest, const TagValue& highest);
  // KEY=VALUE or KEY=LOW..HIGH. It accepts 64 as a number or as text, and "64" in double quotes only as text.
  // Throws Error.
  static TagCondition parse(std::string_view text);

  [[nodiscard]] const std::string& key() const { return key_; }
  [[nodiscard]] const std::optional<Numbers>& numbers() const { return numbers_; }
  // 64 or 8..64. Text that could be taken for anything else is in double quotes.
  [[nodiscard]] std::string value() const;
  [[nodiscard]] std::string text() const { return key_ + '=' + value(); }

  [[nodiscard]] bool accepts(const TagValue& value) const;
  [[nodiscard]] bool holds_for(const Tags& tags) const;
  bool operator==(const TagCondition&) const = default;

 private:
  std::string key_;
  std::optional<std::string> text_;
  std::optional<Numbers> numbers_;
};

}  // namespace cs
