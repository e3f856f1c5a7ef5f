#include "base/units.hpp"

#include <fmt/format.h>

#include <array>
#include <charconv>
#include <cmath>
#include <span>

namespace cs {
namespace {

std::string three_digits(double value) {
  const double size = std::abs(value);
  return fmt::format("{:.{}f}", value, size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2);
}

// Writes `value` in the largest of `units` that suits it. Each unit is a thousand times the one before. Whole
// numbers of the first unit have no decimals.
std::string scaled(double value, std::span<const std::string_view> units) {
  std::size_t unit = 0;
  for (; std::abs(value) >= 999.5 && unit + 1 < units.size(); ++unit) value /= 1000;
  const bool whole = unit == 0 && value == std::floor(value);
  return (whole ? fmt::format("{:.0f}", value + 0.0) : three_digits(value)) + std::string(units[unit]);
}

}  // namespace

std::string format_duration(double ns) {
  static constexpr std::array<std::string_view, 4> units{" ns", " µs", " ms", " s"};
  const double seconds = ns / second;
  if (std::abs(seconds) >= 7200) return three_digits(seconds / 3600) + " h";
  if (std::abs(seconds) >= 999.5) return three_digits(seconds / 60) + " min";
  return scaled(ns, units);
}

std::string format_amount(double value) {
  static constexpr std::array<std::string_view, 6> units{"", " k", " M", " G", " T", " P"};
  const double size = std::abs(value);
  if ((size > 0 && size < 1) || size >= 999.5e15) return fmt::format("{:.3g}", value);
  if (size < 10'000 && value == std::floor(value)) return fmt::format("{:.0f}", value + 0.0);
  return scaled(value, units);
}

std::string format_bytes(double bytes) {
  static constexpr std::array<std::string_view, 6> units{" B", " kB", " MB", " GB", " TB", " PB"};
  return scaled(bytes, units);
}

std::string format_share(double share) {
  if (share > 0 && share < 0.01) return "<1%";
  if (share > 0.99 && share < 1) return ">99%";
  return fmt::format("{:.0f}%", share * 100);
}

std::string format_in_unit(double value, std::string_view unit) {
  if (unit == "ns") return format_duration(value);
  if (unit == "bytes") return format_bytes(value);
  if (unit == "KB") return format_bytes(1024 * value);  // rocprof's KB is 1024 bytes.
  if (unit.empty()) return format_amount(value);
  return fmt::format("{}{}{}", format_amount(value), unit == "%" ? "" : " ", unit);
}

std::string format_time(Nanos time, Nanos resolution) {
  if (time < 0) return '-' + format_time(-(time + 1) + (time > -end_of_time ? 1 : 0), resolution);
  const Nanos seconds = time / second;
  std::string text = seconds >= 3600
                         ? fmt::format("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)
                         : fmt::format("{}:{:02}", seconds / 60, seconds % 60);
  std::size_t decimals = 0;
  for (Nanos digit_ns = second; digit_ns > std::max<Nanos>(resolution, 1); digit_ns /= 10) ++decimals;
  if (decimals > 0) text += '.' + fmt::format("{:09}", time % second).substr(0, decimals);
  return text;
}

std::string format_count_of(std::int64_t count, std::string_view singular) {
  return fmt::format("{} {}{}", format_amount(static_cast<double>(count)), singular, count == 1 ? "" : "s");
}

std::optional<double> parse_number(std::string_view text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(value)) return std::nullopt;
  return value;
}

}  // namespace cs
