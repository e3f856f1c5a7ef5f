#include "query/words.hpp"

#include "base/text.hpp"
#include "base/units.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace cs::query {

std::string share_words(double share, bool is_estimate) {
  if (!is_estimate) return format_share(share);
  if (share > 0 && share < 0.01) return fmt::format("~{:.1g}%", std::max(100 * share, 0.001));
  if (share > 0.99 && share < 1) return fmt::format("~{:.1f}%", std::min(100 * share, 99.9));
  return '~' + format_share(share);
}

std::string shortened(std::string_view text, std::size_t width) {
  if (display_width(text) <= width) return std::string(text);
  const auto is_inside_a_character = [&](std::size_t place) {
    return place < text.size() && (static_cast<unsigned char>(text[place]) & 0xC0U) == 0x80U;
  };
  // No character is wider than its bytes are many.
  std::size_t head_end = (width - 1) * 2 / 3;
  std::size_t tail_start = text.size() - (width - 1 - head_end);
  while (head_end > 0 && is_inside_a_character(head_end)) --head_end;
  while (is_inside_a_character(tail_start)) ++tail_start;
  return fmt::format("{}…{}", text.substr(0, head_end), text.substr(tail_start));
}

Cell brief_cell(Tags tags, std::size_t width) {
  for (Tag& tag : tags) {
    tag.key = shortened(tag.key);
    if (auto* text = std::get_if<std::string>(&tag.value)) *text = shortened(*text);
  }
  return cell_unless_empty(shortened(escape_controls(plain_text(json_cell(tags))), width));
}

}  // namespace cs::query
