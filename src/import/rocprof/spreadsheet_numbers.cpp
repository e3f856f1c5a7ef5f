#include "import/rocprof/spreadsheet_numbers.hpp"

#include "import/numbers.hpp"

namespace cs::importing {

std::optional<Number> parse_localised(std::string_view text, char decimal_separator) {
  const std::optional<std::string> plain = to_plain(text, decimal_separator);
  return plain ? parse_plain(*plain) : std::nullopt;
}

bool has_ambiguous_separator(std::string_view text) {
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  const std::size_t place = text.find_first_not_of("0123456789");
  return place >= 1 && place <= 3 && (text[place] == '.' || text[place] == ',') && text.front() != '0' &&
         text.size() == place + 4 && is_all_digits(text.substr(place + 1));
}

std::optional<char> decimal_separator_shown_by(std::string_view text) {
  const std::size_t last = text.find_last_of(".,");
  if (last == std::string_view::npos || has_ambiguous_separator(text)) return std::nullopt;
  for (const char separator : {text[last], text[last] == '.' ? ',' : '.'}) {
    if (parse_localised(text, separator)) return separator;
  }
  return std::nullopt;
}

}  // namespace cs::importing
