// SPDX-License-Identifier: MIT
#include "label.hpp"

#include "../core/names.hpp"
#include "../core/process.hpp"
#include "texts.hpp"

#include <algorithm>
#include <charconv>
#include <utility>

namespace cyclescope::annotations {
namespace {

constexpr std::size_t none = std::string_view::npos;
constexpr std::uint32_t most_names_of_a_pattern = 256;
constexpr std::uint32_t most_names = 16384;
constexpr std::string_view all_other_names = "(other annotations)";

// The functions of string_view that check their bounds would need the C++ runtime.
std::string_view before(std::string_view text, std::size_t end) {
  return {text.data(), std::min(end, text.size())};
}
std::string_view from(std::string_view text, std::size_t start) {
  text.remove_prefix(std::min(start, text.size()));
  return text;
}

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
bool is_letter(char letter) { return (letter | 0x20) >= 'a' && (letter | 0x20) <= 'z'; }
bool is_hex(char letter) { return is_digit(letter) || ((letter | 0x20) >= 'a' && (letter | 0x20) <= 'f'); }
bool is_in_key(char letter) { return is_letter(letter) || is_digit(letter) || letter == '_'; }

constexpr std::string_view separators = ", #";

std::string_view trimmed(std::string_view text) {
  text = from(text, text.find_first_not_of(separators));
  return before(text, text.find_last_not_of(separators) + 1);
}

// Where the first "KEY =" starts that follows a separator and is outside all brackets.
std::size_t find_pair(std::string_view text) {
  if (text.find('=') == none) return none;
  int depth = 0;
  for (std::size_t place = 1; place < text.size(); ++place) {
    const char previous = text[place - 1];
    if (previous == '[' || previous == '(' || previous == '{') ++depth;
    if (previous == ']' || previous == ')' || previous == '}') --depth;
    if (depth > 0 || !is_letter(text[place]) || separators.find(previous) == none) continue;
    std::size_t end = place;
    while (end < text.size() && is_in_key(text[end])) ++end;
    const std::string_view rest = from(text, text.find_first_not_of(' ', end));
    if (before(rest, 1) == "=" && before(rest, 2) != "==" && from(text, place).rfind("operator", 0) != 0)
      return place;
  }
  return none;
}

// Where a last word starts that is a number, as in "step 12" or "step#12", or a shape, as in "mm [8, 128]".
std::size_t find_suffix(std::string_view name) {
  if (name.empty()) return none;
  if (name.back() == ']') {
    const std::size_t start = name.find('[', name.find_last_not_of("0123456789[], x") + 1);
    return start != none && start > 0 && name.find_first_of("0123456789", start) != none ? start : none;
  }
  if (!is_digit(name.back())) return none;
  const std::size_t last = name.find_last_not_of("0123456789");
  return last != none && (name[last] == ' ' || name[last] == '#') ? last + 1 : none;
}

cyclescope_tag_part value_in(std::string_view text) {
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  const bool is_number =
      error == std::errc() && end == text.data() + text.size() && (text.size() == 1 || text[0] != '0');
  return is_number ? cyclescope_tag_signed(number) : detail::tag_text(text);
}

// The name with a * for each word that could be an id in hexadecimal, and for each other run of digits.
std::string_view pattern_of(std::string_view name, std::array<char, detail::BoundedText::limit>& room) {
  std::size_t size = 0;
  name = before(name, room.size());
  for (std::size_t start = 0; start < name.size();) {
    std::size_t end = start;
    while (end < name.size() && (is_letter(name[end]) || is_digit(name[end]))) ++end;
    const std::string_view word = from(before(name, std::max(end, start + 1)), start);
    const std::string_view digits = before(word, 2) == "0x" ? from(word, 2) : word;
    const bool is_id = std::all_of(digits.begin(), digits.end(), is_hex) &&
                       (word.size() >= 8 || std::any_of(word.begin(), word.end(), is_digit));
    for (const char letter : word) {
      const char shown = is_id || is_digit(letter) ? '*' : letter;
      if (shown != '*' || size == 0 || room[size - 1] != '*') room[size++] = shown;
    }
    start += word.size();
  }
  return {room.data(), size};
}

// This is a function of its own, so that only a new name costs a kilobyte of stack.
__attribute__((noinline)) KeptText* admit(std::string_view name) {
  static std::atomic<std::uint32_t> admitted{0};
  std::array<char, detail::BoundedText::limit> room;
  const std::string_view text = pattern_of(name, room);
  const bool has_room = admitted.load(std::memory_order_relaxed) < most_names;
  KeptText* pattern = has_room ? keep_text(TextKind::pattern, text) : find_text(TextKind::pattern, text);
  if (pattern == nullptr) return nullptr;
  if (!has_room || pattern->names.load(std::memory_order_relaxed) >= most_names_of_a_pattern) return pattern;
  pattern->names.fetch_add(1, std::memory_order_relaxed);
  admitted.fetch_add(1, std::memory_order_relaxed);
  return keep_text(TextKind::name, name);
}

}  // namespace

Label::Label(std::string_view text) noexcept : name_(text) {
  if (const std::size_t start = find_pair(text); start != none && !trimmed(before(text, start)).empty()) {
    name_ = trimmed(before(text, start));
    pairs_ = trimmed(from(text, start));
  }
  if (const std::size_t start = find_suffix(name_); start != none && !trimmed(before(name_, start)).empty()) {
    suffix_ = from(name_, start);
    name_ = trimmed(before(name_, start));
  }
  if (name_.empty()) name_ = "(unnamed)";
}

std::string_view Label::settle(std::uint32_t* id) noexcept {
  KeptText* kept = find_text(TextKind::name, name_);
  if (kept == nullptr) kept = admit(name_);
  const std::string_view settled = kept != nullptr ? kept->text() : all_other_names;
  if (kept == nullptr || kept->kind == TextKind::pattern) made_up_ = name_;
  if (id == nullptr) return settled;
  *id = kept != nullptr ? kept->id.load(std::memory_order_acquire) : 0;
  if (layout::Arena* arena = *id == 0 ? probe::recording_arena() : nullptr) {
    *id = probe::intern(*arena, layout::NameKind::scope, settled);
    if (kept != nullptr) kept->id.store(*id, std::memory_order_release);
  }
  return settled;
}

bool Label::next(Tag& tag) noexcept {
  if (!made_up_.empty()) {
    tag = {"name", detail::tag_text(std::exchange(made_up_, {}))};
  } else if (!suffix_.empty()) {
    tag.key = suffix_.front() == '[' ? "sizes" : "number";
    tag.value = value_in(std::exchange(suffix_, {}));
  } else if (!pairs_.empty()) {
    const std::size_t equals = pairs_.find('=');
    const std::string_view rest = from(pairs_, equals + 1);
    const std::size_t end = find_pair(rest);
    tag = {trimmed(before(pairs_, equals)), value_in(trimmed(before(rest, end)))};
    pairs_ = from(rest, end);
  } else {
    return false;
  }
  return true;
}

}  // namespace cyclescope::annotations
