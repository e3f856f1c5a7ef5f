#include "base/text.hpp"

#include <fmt/format.h>
#include <rapidjson/encodings.h>
#include <rapidjson/memorystream.h>

#include <algorithm>
#include <numeric>

namespace cs {
namespace {

struct Character {
  char32_t code = 0;
  std::size_t bytes = 0;  // 0 if the text does not start with a valid character
};

Character first_character(std::string_view text) {
  rapidjson::MemoryStream bytes(text.data(), text.size());
  unsigned code = 0;
  return rapidjson::UTF8<>::Decode(bytes, &code) ? Character{code, bytes.Tell()} : Character{};
}

bool is_control(char32_t code) {
  const bool separates_or_reorders = (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
  return code < 0x20 || (code >= 0x7F && code < 0xA0) || separates_or_reorders;
}

std::string escape(char32_t code) {
  if (code == '\n') return "\\n";
  if (code == '\r') return "\\r";
  if (code == '\t') return "\\t";
  const auto number = static_cast<unsigned>(code);
  return code < 0x80 ? fmt::format("\\x{:02x}", number) : fmt::format("\\u{:04x}", number);
}

template <typename Predicate>
std::string escape_where(std::string_view bytes, Predicate needs_escape) {
  std::string text;
  text.reserve(bytes.size());
  while (!bytes.empty()) {
    const Character character = first_character(bytes);
    if (character.bytes == 0) {
      text += fmt::format("\\x{:02x}", static_cast<unsigned char>(bytes[0]));
    } else if (needs_escape(character.code)) {
      text += escape(character.code);
    } else {
      text += bytes.substr(0, character.bytes);
    }
    bytes.remove_prefix(std::max<std::size_t>(character.bytes, 1));
  }
  return text;
}

char lower(char letter) {
  return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
}

constexpr std::size_t compared_bytes = 64;

const std::string* nearest_to(std::string_view wrong, std::span<const std::string> candidates) {
  const std::string* nearest = nullptr;
  std::size_t least = SIZE_MAX;
  for (const std::string& candidate : candidates) {
    // A candidate that holds the whole word, as "cpu_core/cycles/" holds "cycles", counts as two typos away.
    const bool holds_it = wrong.size() > 3 && candidate.find(wrong) != std::string::npos;
    if (const std::size_t distance = std::min(edit_distance(wrong, candidate), holds_it ? 2 : SIZE_MAX);
        distance < least && !candidate.empty()) {
      nearest = &candidate;
      least = distance;
    }
  }
  return nearest;
}

}  // namespace

std::string to_valid_utf8(std::string_view bytes) {
  const auto plain = [](char byte) { return static_cast<signed char>(byte) > 0; };
  if (std::all_of(bytes.begin(), bytes.end(), plain)) return std::string(bytes);
  return escape_where(bytes, [](char32_t code) { return code == 0; });
}

std::string escape_controls(std::string_view bytes) { return escape_where(bytes, is_control); }

std::size_t display_width(std::string_view utf8) {
  // fmt knows which characters are wide: the padding that it adds is the width that the text lacks.
  const std::size_t room = 2 * utf8.size() + 1;
  return room - (fmt::formatted_size("{:{}}", utf8, room) - utf8.size());
}

std::string lower_case(std::string_view text) {
  std::string lowered(text);
  std::transform(lowered.begin(), lowered.end(), lowered.begin(), lower);
  return lowered;
}

bool contains_ignoring_case(std::string_view text, std::string_view part) {
  return part.empty() || std::search(text.begin(), text.end(), part.begin(), part.end(),
                                     [](char a, char b) { return lower(a) == lower(b); }) != text.end();
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t end = 0; (end = text.find(separator)) != std::string_view::npos;
       text.remove_prefix(end + 1)) {
    parts.push_back(text.substr(0, end));
  }
  parts.push_back(text);
  return parts;
}

std::size_t edit_distance(std::string_view a, std::string_view b) {
  a = a.substr(0, compared_bytes);
  b = b.substr(0, compared_bytes);
  std::vector<std::size_t> costs(b.size() + 1);
  std::iota(costs.begin(), costs.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = costs[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t replace = diagonal + (lower(letter) == lower(b[j - 1]) ? 0 : 1);
      diagonal = costs[j];
      costs[j] = std::min({replace, costs[j] + 1, costs[j - 1] + 1});
    }
  }
  return costs.back();
}

std::string suggest(std::string_view wrong, std::span<const std::string> candidates) {
  const std::string* nearest = nearest_to(wrong, candidates);
  return nearest == nullptr ? "" : fmt::format(" Did you mean '{}'?", *nearest);
}

std::string suggest_if_near(std::string_view wrong, std::span<const std::string> candidates) {
  const std::string* nearest = nearest_to(wrong, candidates);
  const bool is_near = nearest != nullptr &&
                       (contains_ignoring_case(*nearest, wrong) ||
                        2 * edit_distance(wrong, *nearest) <= std::min(wrong.size() + 1, compared_bytes));
  return is_near ? suggest(wrong, {nearest, 1}) : "";
}

}  // namespace cs
