// A line of perf stat's text: [TIME] [INSTANCE [CPUS]] VALUE [UNIT] EVENT [CGROUP] [# METRIC] [(+- %)] [(%)]
#include "base/text.hpp"
#include "import/numbers.hpp"
#include "import/perf/perf_reading.hpp"

#include <algorithm>

namespace cs::importing {
namespace {

constexpr std::string_view blanks = " \t";

std::string_view take_word(std::string_view& text) {
  text = trim(text);
  const std::string_view word = text.substr(0, text.find_first_of(blanks));
  text.remove_prefix(word.size());
  return word;
}

// A value may have single spaces in it, between groups of three digits.
std::string_view take_value(std::string_view& text) {
  text = trim(text);
  std::size_t end = text.starts_with('<') ? text.find('>') : 0;
  const auto group_follows = [&] {
    const std::string_view rest = text.substr(end + 1);
    return text[end] == ' ' && rest.find_first_not_of("0123456789") == 3 &&
           std::string_view(" \t.,").find(rest[3]) != std::string_view::npos;
  };
  while ((end = text.find_first_of(blanks, end)) != std::string_view::npos && is_digit(text.front()) &&
         group_follows())
    ++end;
  const std::string_view value = text.substr(0, end);
  text.remove_prefix(value.size());
  return value;
}

// Whether the text is digits with nothing between them but what some locale may use as a separator.
bool looks_like_number(std::string_view text) {
  return !text.empty() && is_digit(text.front()) && is_digit(text.back()) &&
         std::all_of(text.begin(), text.end(), [](char byte) {
           return is_digit(byte) || byte == '.' || byte == ',' || static_cast<unsigned char>(byte) >= 0x80;
         });
}

bool starts_remarks(std::string_view word) {
  return word.starts_with('#') || (word.starts_with('(') && word != "(msec)") ||
         (word.starts_with('[') && (word.size() == 1 || is_digit(word[1])));
}

bool read_count(std::string_view text, PerfReading& reading) {
  const std::string_view value = take_value(text);
  const bool unit_may_follow = text.size() > 1 && text[1] != ' ';
  std::vector<std::string_view> words;
  constexpr std::size_t most_words = 4;
  for (std::string_view word; !(word = take_word(text)).empty() && !starts_remarks(word);) {
    if (words.size() == most_words) return false;
    words.push_back(word);
  }
  std::string_view unit;
  if (std::erase(words, "(msec)") > 0) {
    unit = "msec";
  } else if (words.size() > 1 &&
             (is_familiar_unit(words[0]) || (unit_may_follow && !is_familiar_event(words[0]) &&
                                             could_be_event(words[1]) && !words[1].starts_with('/')))) {
    unit = words.front();
    words.erase(words.begin());
  }
  if (words.empty() || !could_be_event(words.front())) return false;
  reading.event = words.front();
  for (const std::string_view word : std::span(words).subspan(1)) (reading.event += ' ') += word;
  if (set_value(reading, value, unit)) return true;
  if (!is_familiar_event(reading.event) || !looks_like_number(value)) return false;
  reading.unread_value = value;
  return true;
}

}  // namespace

std::optional<double> coverage_in_text(std::string_view line) {
  line = trim(line);
  const std::size_t start = line.find_last_of("([");
  if (start == std::string_view::npos || !(line.ends_with("%)") || line.ends_with("%]"))) return std::nullopt;
  std::string_view share = line.substr(start + 1, line.size() - start - 3);
  constexpr std::string_view old_words = "scaled from";
  if (share.starts_with(old_words)) share.remove_prefix(old_words.size());
  return parse_percent(share);
}

std::optional<PerfReading> parse_perf_text(std::string_view line) {
  line = trim(line);
  PerfReading reading{.coverage = coverage_in_text(line).value_or(1),
                      .averaged = line.find("( +-") != std::string_view::npos};
  if (const std::size_t length = timestamp_length(line); length > 0) {
    reading.time_ns = parse_seconds(line.substr(0, length));
    line = trim(line.substr(length));
    if (!reading.time_ns) return std::nullopt;
  }
  for (std::string_view rest = line; !rest.empty() && line.size() - rest.size() < longest_instance;) {
    take_word(rest);
    const std::string_view instance = line.substr(0, line.size() - rest.size());
    const PerfInstance kind = instance_kind(instance);
    if (kind == PerfInstance::none) continue;
    std::string_view after_cpus = rest;
    if ((kind == PerfInstance::group && is_all_digits(take_word(after_cpus)) &&
         read_count(after_cpus, reading)) ||
        read_count(rest, reading)) {
      reading.instance = instance;
      return reading;
    }
  }
  return read_count(line, reading) ? std::optional(reading) : std::nullopt;
}

}  // namespace cs::importing
