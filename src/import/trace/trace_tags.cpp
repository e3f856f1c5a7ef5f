#include "import/trace/trace_tags.hpp"

#include <charconv>

namespace cs::importing {
namespace {

// Empty for an integer beyond 64 bits, such as an address or a hash, and for a number beyond a double's
// range. Those stay text, so that no digit is lost.
std::optional<TagValue> number_written_as(std::string_view text) {
  std::int64_t integer = 0;
  if (const auto [end, error] = std::from_chars(text.begin(), text.end(), integer); end == text.end())
    return error == std::errc() ? std::optional<TagValue>(integer) : std::nullopt;
  double real = 0;
  if (std::from_chars(text.begin(), text.end(), real).ec != std::errc()) return std::nullopt;
  return tag_value_of(real);
}

}  // namespace

std::span<const store::KeyedTag> TraceTags::of(TraceArguments arguments) {
  tags_.clear();
  for (const TraceArgument& argument : arguments) {
    if (const std::optional<store::TagKey> key = key_of(argument.key)) {
      writer_.set(tags_, {*key, value_of(argument)});
    } else {
      writer_.count_loss(store::TagLoss::too_many_keys);
    }
  }
  return tags_;
}

std::optional<store::TagKey> TraceTags::key_of(std::string_view text) {
  if (const auto known = known_keys_.find(text); known != known_keys_.end()) return known->second;
  const std::optional<store::TagKey> key = writer_.key(text);
  // The writer cuts long keys, so any number of them can be one key. They are not remembered here.
  constexpr std::size_t longest_remembered = 256;
  if (key && text.size() <= longest_remembered && known_keys_.size() < store::max_tag_keys)
    known_keys_.emplace(text, *key);
  return key;
}

TagValue TraceTags::value_of(const TraceArgument& argument) {
  if (argument.kind == TraceArgument::Kind::number) {
    if (std::optional<TagValue> number = number_written_as(argument.value)) return std::move(*number);
  }
  return writer_.imported_text_value(argument.value);
}

}  // namespace cs::importing
