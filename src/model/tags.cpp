#include "model/tags.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

#include <rapidjson/writer.h>

#include <charconv>
#include <cmath>

namespace cs {
namespace {

constexpr std::string_view range_dots = "..";

// A double would round a large integer.
std::optional<TagValue> exact_number_in(std::string_view text) {
  std::int64_t integer = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), integer);
  if (error == std::errc() && end == text.data() + text.size()) return integer;
  const std::optional<double> real = parse_number(text);
  return real ? std::optional(tag_value_of(*real)) : std::nullopt;
}

struct Ends {
  std::optional<TagValue> lowest;
  std::optional<TagValue> highest;
  bool is_bad_range = false;
};

Ends ends_in(std::string_view value) {
  const std::size_t dots = value.find(range_dots);
  const std::string_view low = value.substr(0, dots);
  const std::string_view high = dots == std::string_view::npos ? low : value.substr(dots + range_dots.size());
  Ends ends{exact_number_in(low), exact_number_in(high)};
  ends.is_bad_range = ends.lowest && ends.highest
                          ? number_of(*ends.lowest) > number_of(*ends.highest)
                          : (ends.lowest && high.empty()) || (ends.highest && low.empty());
  return ends;
}

bool is_enclosed(std::string_view text, char first, char last) {
  return text.size() >= 2 && text.front() == first && text.back() == last;
}

// Rows that stand for no one value have their names in parentheses.
bool needs_quotes(std::string_view text) {
  const Ends ends = ends_in(text);
  return text.empty() || is_enclosed(text, '"', '"') || is_enclosed(text, '(', ')') || ends.is_bad_range ||
         (ends.lowest && ends.highest);
}

}  // namespace

TagValue tag_value_of(double number) {
  constexpr double integer_limit = 0x1p63;
  if (!std::isfinite(number)) return std::isnan(number) ? "nan" : fmt::to_string(number);
  if (number == std::trunc(number) && std::abs(number) < integer_limit)
    return static_cast<std::int64_t>(number);
  return number;
}

TagValue tag_value_of(std::uint64_t number) {
  return number > INT64_MAX ? TagValue(fmt::to_string(number)) : TagValue(static_cast<std::int64_t>(number));
}

std::string text_of(const TagValue& value) {
  return std::visit([](const auto& held) { return fmt::to_string(held); }, value);
}

std::optional<Number> number_of(const TagValue& value) {
  if (const auto* integer = std::get_if<std::int64_t>(&value)) return *integer;
  if (const auto* real = std::get_if<double>(&value)) return *real;
  return std::nullopt;
}

Cell json_cell(const Tags& tags) {
  if (tags.empty()) return {};
  rapidjson::StringBuffer json;
  rapidjson::Writer writer(json);
  writer.StartObject();
  for (const auto& [key, value] : tags) {
    writer.Key(key.data(), static_cast<rapidjson::SizeType>(key.size()));
    if (const auto* text = std::get_if<std::string>(&value)) {
      writer.String(text->data(), static_cast<rapidjson::SizeType>(text->size()));
    } else {
      const std::string digits = text_of(value);
      writer.RawValue(digits.data(), digits.size(), rapidjson::kNumberType);
    }
  }
  writer.EndObject();
  return std::string(json.GetString(), json.GetSize());
}

TagCondition::TagCondition(std::string key, const TagValue& lowest, const TagValue& highest)
    : key_(std::move(key)) {
  if (const auto* text = std::get_if<std::string>(&lowest)) {
    text_ = *text;
  } else {
    numbers_.emplace(lowest, highest);
  }
}

TagCondition TagCondition::parse(std::string_view text) {
  const std::size_t equals = text.find('=');
  if (equals == std::string_view::npos) throw Error("--tag takes KEY=VALUE or KEY=LOW..HIGH, not '{}'", text);
  const std::string_view value = text.substr(equals + 1);
  const std::string key = to_valid_utf8(text.substr(0, equals));
  if (is_enclosed(value, '"', '"')) return {key, to_valid_utf8(value.substr(1, value.size() - 2))};
  const auto [lowest, highest, is_bad_range] = ends_in(value);
  if (is_bad_range)
    throw Error(
        "a range of --tag needs both its ends, with the lower first, unlike '{}'; for text, write "
        "'{}=\"{}\"'",
        text, key, value);
  TagCondition condition(key, to_valid_utf8(value));
  if (lowest && highest) condition.numbers_.emplace(*lowest, *highest);
  return condition;
}

std::string TagCondition::value() const {
  if (!numbers_) {
    const std::string text = text_.value_or("");
    return needs_quotes(text) ? '"' + text + '"' : text;
  }
  const auto& [lowest, highest] = *numbers_;
  return lowest == highest ? text_of(lowest)
                           : fmt::format("{}{}{}", text_of(lowest), range_dots, text_of(highest));
}

bool TagCondition::accepts(const TagValue& value) const {
  const std::optional<Number> number = number_of(value);
  if (!number) return std::get<std::string>(value) == text_;
  return numbers_ && number >= number_of(numbers_->first) && number <= number_of(numbers_->second);
}

bool TagCondition::holds_for(const Tags& tags) const {
  return std::ranges::any_of(tags, [this](const Tag& tag) { return tag.key == key_ && accepts(tag.value); });
}

}  // namespace cs
