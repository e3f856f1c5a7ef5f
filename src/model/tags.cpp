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
  TagCondition condition(to_valid_utf8(text.substr(0, equals)), to_valid_utf8(value));
  const std::size_t dots = value.find(range_dots);
  const std::optional<TagValue> lowest = exact_number_in(value.substr(0, dots));
  const std::optional<TagValue> highest =
      dots == std::string_view::npos ? lowest : exact_number_in(value.substr(dots + range_dots.size()));
  if (lowest && highest) condition.numbers_.emplace(*lowest, *highest);
  return condition;
}

std::string TagCondition::value() const {
  if (!numbers_) return text_.value_or("");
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
