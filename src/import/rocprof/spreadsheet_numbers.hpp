// A spreadsheet saves rocprof's numbers in its user's locale, and the file does not say which that is.
#pragma once

#include "model/records.hpp"

#include <string_view>

namespace cs::importing {

// Empty unless the text is a number with that decimal separator. Its digits may be grouped.
std::optional<Number> parse_localised(std::string_view text, char decimal_separator);

// Whether the number's one '.' or ',' could either group thousands or start decimals, as in "1.234".
bool has_ambiguous_separator(std::string_view text);

// The decimal separator of the number's locale, if the number shows it, as "1.5" and "1,234,567" do.
std::optional<char> decimal_separator_shown_by(std::string_view text);

}  // namespace cs::importing
