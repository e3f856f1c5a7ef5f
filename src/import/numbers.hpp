// Numbers as other programs, locales and spreadsheets write them, with no digit lost.
#pragma once

#include "model/records.hpp"

#include <string_view>

namespace cs::importing {

constexpr bool is_digit(char character) { return character >= '0' && character <= '9'; }
bool is_all_digits(std::string_view text);

// A plain decimal, perhaps with an exponent, times 10^`shift` and rounded. Empty if it is not one, or if
// the result is beyond 2^62.
std::optional<std::int64_t> parse_scaled(std::string_view text, int shift);

// Empty unless the text is a plain decimal within a double's range.
std::optional<Number> parse_plain(std::string_view text);

// Takes out the separators between groups of digits, and makes the decimal separator a point. Empty if the
// digits are not grouped as in 1,234,567 or 12,34,567.
std::optional<std::string> to_plain(std::string_view text, char decimal_separator);

}  // namespace cs::importing
