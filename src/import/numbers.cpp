#include "import/numbers.hpp"

#include "base/units.hpp"

#include <algorithm>
#include <charconv>

namespace cs::importing {
namespace {

std::string_view take_digits(std::string_view& text) {
  const std::string_view taken(
      text.begin(), std::find_if_not(text.begin(), text.end(), [](char byte) { return is_digit(byte); }));
  text.remove_prefix(taken.size());
  return taken;
}

// Removes a leading sign, and returns whether it was a minus.
bool take_sign(std::string_view& text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  return negative;
}

// The length in bytes of the separator of digit groups that `text` starts with, or 0.
std::size_t group_separator_length(std::string_view text, char decimal_separator) {
  if (text.starts_with(decimal_separator == '.' ? ',' : '.')) return 1;
  // French and Nordic locales have a space, in UTF-8 or Latin-1, and Swiss ones an apostrophe.
  for (const std::string_view separator : {" ", "\u00A0", "\u202F", "\xA0", "'", "\u2019"}) {
    if (text.starts_with(separator)) return separator.size();
  }
  return 0;
}

// Reads the usual timestamp, which is digits and perhaps a fraction that needs no rounding. Empty for any
// other text. Importing a trace reads two of these for each call.
std::optional<std::int64_t> scaled_in_one_pass(std::string_view text, int shift) {
  std::uint64_t value = 0;
  const char* next = text.begin();
  const auto read_digits = [&] {
    const char* first = next;
    for (; next != text.end() && is_digit(*next); ++next)
      value = value * 10 + static_cast<unsigned>(*next - '0');
    return next - first;
  };
  const std::ptrdiff_t whole_digits = read_digits();
  if (next != text.end() && *next == '.') ++next;
  std::ptrdiff_t decimals = read_digits();
  constexpr std::ptrdiff_t digits_that_fit = 19;
  if (next != text.end() || whole_digits == 0 || decimals > shift || whole_digits + shift > digits_that_fit)
    return std::nullopt;
  for (; decimals < shift; ++decimals) value *= 10;
  constexpr std::uint64_t well_within_limit = 4'000'000'000'000'000'000;
  return value < well_within_limit ? std::optional(static_cast<std::int64_t>(value)) : std::nullopt;
}

}  // namespace

bool is_all_digits(std::string_view text) {
  return !text.empty() && std::all_of(text.begin(), text.end(), is_digit);
}

std::optional<std::int64_t> parse_scaled(std::string_view text, int shift) {
  if (const std::optional<std::int64_t> value = scaled_in_one_pass(text, shift)) return value;
  const bool negative = take_sign(text);
  const std::string_view whole = take_digits(text);
  std::string_view fraction;
  if (text.starts_with('.')) fraction = take_digits(text = text.substr(1));
  if (text.starts_with('e') || text.starts_with('E')) {
    const bool down = take_sign(text = text.substr(1));
    const std::string_view written = take_digits(text);
    std::int16_t exponent = 0;
    if (std::from_chars(written.begin(), written.end(), exponent).ec != std::errc()) return std::nullopt;
    shift += down ? -exponent : exponent;
  }
  if (!text.empty() || (whole.empty() && fraction.empty())) return std::nullopt;

  const auto digit_at = [&](std::size_t at) {
    if (at < whole.size()) return whole[at] - '0';
    return at - whole.size() < fraction.size() ? fraction[at - whole.size()] - '0' : 0;
  };
  constexpr std::int64_t limit = std::int64_t{1} << 62;
  if (std::ssize(whole) + shift < 0) return 0;
  const auto kept = static_cast<std::size_t>(std::ssize(whole) + shift);
  std::int64_t value = 0;
  for (std::size_t place = 0; place < kept; ++place) {
    if (value >= limit / 10) return std::nullopt;
    value = value * 10 + digit_at(place);
  }
  value += digit_at(kept) >= 5 ? 1 : 0;
  return negative ? -value : value;
}

std::optional<Number> parse_plain(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  // A count is often written with a fraction of zeros, and may have more digits than a double.
  std::string_view rest = text;
  const bool negative = take_sign(rest);
  std::uint64_t whole = 0;
  const auto [end, error] = std::from_chars(rest.begin(), rest.end(), whole);
  const std::string_view tail(end, rest.end());
  if (error == std::errc() &&
      (tail.empty() || (tail.front() == '.' && tail.find_first_not_of('0', 1) == std::string_view::npos)))
    return negative ? 0 - static_cast<Number>(whole) : static_cast<Number>(whole);
  return parse_number(text);
}

std::optional<std::string> to_plain(std::string_view text, char decimal_separator) {
  std::string plain = take_sign(text) ? "-" : "";
  const std::string_view first = take_digits(text);
  plain += first;
  std::size_t last_group = 3;
  while (const std::size_t length = group_separator_length(text, decimal_separator)) {
    const std::string_view group = take_digits(text = text.substr(length));
    last_group = group.size();
    // India has groups of two digits before the last.
    if (last_group < 2 || last_group > 3 || first.empty() || first.size() > 3 || first.starts_with('0'))
      return std::nullopt;
    plain += group;
  }
  if (last_group != 3) return std::nullopt;
  if (text.starts_with(decimal_separator)) {
    text.remove_prefix(1);
    plain += '.';
  }
  return plain += text;
}

}  // namespace cs::importing
