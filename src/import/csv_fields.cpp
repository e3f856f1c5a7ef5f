#include "import/csv_fields.hpp"

#include "base/text.hpp"

namespace cs::importing {
namespace {

// `line` starts after the opening quote, and is left after the closing one.
bool take_quoted(std::string_view& line, std::string& field) {
  for (;;) {
    const std::size_t quote = line.find('"');
    field += line.substr(0, quote);
    if (quote == std::string_view::npos) return false;
    line.remove_prefix(quote + 1);
    if (!line.starts_with('"')) return true;
    field += '"';
    line.remove_prefix(1);
  }
}

std::string_view without_padding(std::string_view text) {
  constexpr std::string_view no_break_space = "\u00A0";
  text = trim(text);
  if (text.starts_with(no_break_space)) text.remove_prefix(no_break_space.size());
  if (text.ends_with(no_break_space)) text.remove_suffix(no_break_space.size());
  return text;
}

}  // namespace

bool split_fields(std::string_view line, std::string_view separator, std::vector<std::string>& fields) {
  fields.clear();
  for (bool more = true; more;) {
    std::string field;
    const std::size_t start = separator == " " ? 0 : line.find_first_not_of(' ');
    if (start < line.size() && line[start] == '"' && !take_quoted(line = line.substr(start + 1), field))
      return false;
    const std::size_t end = line.find(separator);
    fields.emplace_back(without_padding(field += line.substr(0, end)));
    more = end != std::string_view::npos;
    if (more) line.remove_prefix(end + separator.size());
  }
  while (!fields.empty() && fields.back().empty()) fields.pop_back();
  return true;
}

bool is_blank_row(std::string_view line) {
  return line.find_first_not_of(" \t,;|\"\x1A") == std::string_view::npos;
}

}  // namespace cs::importing
