// A tag is a key and a value on one call, such as batch=64.
#pragma once

#include "model/table.hpp"

namespace cs {

// A double is finite and not whole, and text is valid UTF-8. `tag_value_of` sees to that.
using TagValue = std::variant<std::int64_t, double, std::string>;

// Equal numbers give equal values. One that JSON or a signed integer cannot hold becomes its text.
TagValue tag_value_of(double number);
TagValue tag_value_of(std::uint64_t number);
TagValue tag_value_of(std::string_view bytes);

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

// A key, and a value as text. The value may also be a range of numbers that includes both its ends: 8..64.
class TagCondition {
 public:
  TagCondition(std::string_view key, std::string_view value);
  // KEY=VALUE. Throws Error.
  static TagCondition parse(std::string_view text);
  static std::string range_text(const TagValue& lowest, const TagValue& highest);

  [[nodiscard]] const std::string& key() const { return key_; }
  [[nodiscard]] const std::string& value() const { return value_; }
  [[nodiscard]] std::string text() const { return key_ + '=' + value_; }

  [[nodiscard]] bool accepts(const TagValue& value) const;
  [[nodiscard]] bool holds_for(const Tags& tags) const;
  bool operator==(const TagCondition&) const = default;

 private:
  std::string key_;
  std::string value_;
  std::optional<std::pair<Number, Number>> numbers_;  // the lowest and the highest that it accepts
};

}  // namespace cs
