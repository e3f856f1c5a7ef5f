#include "model/machine_load.hpp"

#include "base/text.hpp"
#include "base/units.hpp"

#include <fmt/format.h>

#include <optional>

namespace cs {
namespace {

std::optional<Nanos> milliseconds_in(std::string_view text) {
  const std::optional<double> number = parse_number(text);
  if (!number || *number < 0 || *number * millisecond >= static_cast<double>(end_of_time))
    return std::nullopt;
  return static_cast<Nanos>(*number) * millisecond;
}

}  // namespace

std::string text_of(std::span<const Steal> steals) {
  std::string text;
  for (const Steal& steal : steals) {
    text += fmt::format("{}{}-{}:{}", text.empty() ? "" : " ", steal.during.from / millisecond,
                        (steal.during.to + millisecond - 1) / millisecond, steal.stolen_ns / millisecond);
  }
  return text;
}

std::vector<Steal> steals_in(std::string_view text) {
  std::vector<Steal> steals;
  for (const std::string_view word : split(text, ' ')) {
    const std::vector<std::string_view> halves = split(word, ':');
    if (halves.size() != 2) continue;
    const std::vector<std::string_view> ends = split(halves[0], '-');
    if (ends.size() != 2) continue;
    const std::optional<Nanos> from_ns = milliseconds_in(ends[0]);
    const std::optional<Nanos> to_ns = milliseconds_in(ends[1]);
    const std::optional<Nanos> stolen_ns = milliseconds_in(halves[1]);
    if (from_ns && to_ns && stolen_ns) steals.push_back({{*from_ns, *to_ns}, *stolen_ns});
  }
  return steals;
}

}  // namespace cs
