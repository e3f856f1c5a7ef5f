#include "import/numbers.hpp"

#include "base/units.hpp"

#include <algorithm>
#include <array>
#include <charconv>

namespace cs::importing {
namespace {

constexpr std::string_view digits = "0123456789";

std::string_view take_digits(std::string_view& text) {
  std::size_t length = 0;
  while (length < text.size() && is_digit(text[length])) ++length;
  const std::string_view taken = text.substr(0, length);
  text.remove_prefix(length);
  return taken;
}

// Returns whether it was a minus.
bool take_sign(std::string_view& text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  return negative;
}

char other_mark(char mark) { return mark == '.' ? ',' : '.'; }

bool is_number(std::string_view text, char decimal_mark) {
  const std::optional<std::string> plain = to_plain(text, decimal_mark);
  return plain && parse_plain(*plain);
}

}  // namespace

bool is_all_digits(std::string_view text) {
  return !text.empty() && std::all_of(text.begin(), text.end(), is_digit);
}

std::optional<std::int64_t> parse_scaled(std::string_view text, int shift) {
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
  constexpr std::size_t always_fit = 18;
  std::size_t place = 0;
  for (const std::size_t quick = std::min({kept, whole.size(), always_fit}); place < quick; ++place)
    value = value * 10 + (whole[place] - '0');
  for (; place < kept; ++place) {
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

std::size_t group_mark_length(std::string_view text) {
  // Spaces of several widths, one of them in Latin-1, apostrophes, and the Arabic mark.
  static constexpr std::array<std::string_view, 8> marks{" ",    "\u00A0", "\u202F", "\u2009",
                                                         "\xA0", "'",      "\u2019", "\u066C"};
  const auto* mark = std::find_if(marks.begin(), marks.end(),
                                  [&](std::string_view other) { return text.starts_with(other); });
  return mark == marks.end() ? 0 : mark->size();
}

std::optional<std::string> to_plain(std::string_view text, char decimal_mark) {
  std::string plain = take_sign(text) ? "-" : "";
  const std::string_view first = take_digits(text);
  plain += first;
  // India has groups of two before the last, and Taiwan groups of four.
  std::size_t last_group = 0;
  while (const std::size_t mark = text.starts_with(other_mark(decimal_mark)) ? 1 : group_mark_length(text)) {
    const std::string_view group = take_digits(text = text.substr(mark));
    last_group = group.size();
    if (last_group < 2 || last_group > 4 || first.empty() ||
        first.size() > std::max<std::size_t>(last_group, 3) || first.starts_with('0'))
      return std::nullopt;
    plain += group;
  }
  if (last_group == 2) return std::nullopt;
  constexpr std::string_view arabic_decimal_mark = "\u066B";
  if (text.starts_with(decimal_mark) || text.starts_with(arabic_decimal_mark)) {
    text.remove_prefix(text.starts_with(decimal_mark) ? 1 : arabic_decimal_mark.size());
    plain += '.';
  }
  return plain += text;
}

bool has_ambiguous_mark(std::string_view text) {
  take_sign(text);
  const std::size_t mark = text.find_first_not_of(digits);
  return mark >= 1 && mark <= 3 && (text[mark] == '.' || text[mark] == ',') && text.front() != '0' &&
         text.size() == mark + 4 && is_all_digits(text.substr(mark + 1));
}

std::optional<char> decimal_mark_shown_by(std::string_view text) {
  const std::size_t last = text.find_last_of(".,");
  if (last == std::string_view::npos || has_ambiguous_mark(text)) return std::nullopt;
  if (is_number(text, text[last])) return text[last];
  return is_number(text, other_mark(text[last])) ? std::optional(other_mark(text[last])) : std::nullopt;
}

}  // namespace cs::importing
