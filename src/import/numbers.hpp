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

// A plain decimal that a double's range holds.
std::optional<Number> parse_plain(std::string_view text);

// The decimal mark that the text has to have been written with, if it shows that: "1.5" and "1,234,567" do,
// but "1.234" does not.
std::optional<char> decimal_mark_shown_by(std::string_view text);

// Whether it is a number whose one '.' or ',' could be of either kind.
bool has_ambiguous_mark(std::string_view text);

// Takes out the marks that group digits, and makes the decimal mark a point. Empty if they are misplaced.
std::optional<std::string> to_plain(std::string_view text, char decimal_mark);

// The bytes of the mark at the start of the text, if it is one that only ever groups digits. Otherwise 0.
std::size_t group_mark_length(std::string_view text);

}  // namespace cs::importing
