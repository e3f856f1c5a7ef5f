#include "import/perf/perf_reading.hpp"

#include "base/text.hpp"
#include "base/units.hpp"
#include "import/numbers.hpp"

#include <algorithm>

namespace cs::importing {
namespace {

constexpr std::string_view digits = "0123456789";

bool is_among(std::string_view word, std::string_view words) {
  const std::vector<std::string_view> all = split(words, ' ');
  return std::find(all.begin(), all.end(), word) != all.end();
}

// The event's name in lower case, without modifiers such as ":u" and without a cgroup.
std::string base_of(std::string_view event) { return lower_case(event.substr(0, event.find_first_of(": "))); }

std::string with_point(std::string_view text) {
  std::string plain(trim(text));
  std::replace(plain.begin(), plain.end(), ',', '.');
  return plain;
}

// perf writes no decimals, two or six, so three digits after the last separator are a group. Four digits
// after a comma are a group in a few locales and a fraction in a spreadsheet, so that number is not read.
std::optional<std::string> to_plain_in_any_locale(std::string_view text) {
  const std::size_t last = text.find_last_of(".,");
  if (last == std::string_view::npos) return to_plain(text, '.');
  const std::string_view tail = text.substr(last + 1);
  const std::size_t tail_digits = is_all_digits(tail) ? tail.size() : 0;
  if (tail_digits == 4 && text[last] == ',' && last <= 4 && text.front() != '0') return std::nullopt;
  const std::optional<std::string> grouped =
      tail_digits == 3 ? to_plain(text, text[last] == '.' ? ',' : '.') : std::nullopt;
  return grouped ? grouped : to_plain(text, text[last]);
}

}  // namespace

std::size_t timestamp_length(std::string_view text) {
  constexpr std::size_t decimals = 9;
  const std::size_t point = text.find_first_not_of(digits);
  if (point == 0 || point == std::string_view::npos || text[point] != '.') return 0;
  const std::size_t end = std::min(text.find_first_not_of(digits, point + 1), text.size());
  return end == point + 1 + decimals ? end : 0;
}

std::optional<Nanos> parse_seconds(std::string_view text) {
  const std::optional<Nanos> time_ns = parse_scaled(with_point(text), 9);
  return time_ns && *time_ns >= 0 && *time_ns < end_of_time / 2 ? time_ns : std::nullopt;
}

std::optional<double> parse_percent(std::string_view text) {
  const std::optional<Nanos> millionths = parse_scaled(with_point(text), 4);
  // perf reads the two times one after the other, so the share may come out a little over the whole.
  if (!millionths || *millionths < 0 || *millionths > 1'100'000) return std::nullopt;
  return std::min(static_cast<double>(*millionths) / 1e6, 1.0);
}

PerfInstance instance_kind(std::string_view word) {
  const std::string lower = lower_case(word);
  const std::size_t id = lower.find_last_not_of(digits);
  if (id == std::string::npos || id + 1 == lower.size()) return PerfInstance::none;
  if (lower.substr(0, id + 1) == "cpu") return PerfInstance::single;
  const bool thread = id > 0 && lower[id] == '-';
  if (!thread && (lower[0] == 's' || lower[0] == 'n') && is_digit(lower[1])) return PerfInstance::group;
  return thread ? PerfInstance::single : PerfInstance::none;
}

std::string_view core_type_of(std::string_view event) {
  const std::string_view pmu = event.substr(0, event.find('/'));
  const bool is_core = pmu.starts_with("cpu_") || pmu.starts_with("armv") || pmu.starts_with("apple_");
  return is_core && pmu.size() < event.size() ? pmu : std::string_view();
}

bool is_software_event(std::string_view name) {
  return is_among(
      base_of(name),
      "task-clock cpu-clock task-clock-msecs cpu-clock-msecs page-faults faults minor-faults "
      "major-faults context-switches cs cpu-migrations migrations alignment-faults emulation-faults "
      "cgroup-switches duration_time user_time system_time");
}

bool is_familiar_event(std::string_view name) {
  const std::string base = base_of(name);
  const auto has = [&](std::string_view part) { return base.find(part) != std::string::npos; };
  return is_software_event(name) || is_among(base, "cycles instructions branches slots") ||
         (std::count(base.begin(), base.end(), '/') == 2 && (base.starts_with("cpu") || has("="))) ||
         has("-cycles") || has("-misses") || has("-loads") || has("-stores") || has("cache-references") ||
         has("branch-instructions") || base.starts_with("topdown-");
}

bool could_be_event(std::string_view name) {
  const std::string lower = lower_case(name);
  return !lower.empty() && lower.find_first_of("abcdefghijklmnopqrstuvwxyz") != std::string::npos &&
         std::string_view("#(<[").find(lower.front()) == std::string_view::npos;
}

bool is_familiar_unit(std::string_view word) {
  return is_among(lower_case(word), "msec ns usec joules mib mb bytes");
}

bool set_value(PerfReading& reading, std::string_view text, std::string_view unit,
               std::optional<char> decimal_separator) {
  const std::string lower = lower_case(text);
  const bool is_clock =
      base_of(reading.event).starts_with("task-clock") || base_of(reading.event).starts_with("cpu-clock");
  unit = trim(unit);
  bool in_milliseconds = lower_case(unit) == "msec";
  reading.unit = (is_clock && unit.empty()) || in_milliseconds ? "ns" : to_valid_utf8(unit);
  reading.unsupported = lower == "<not supported>";
  if (reading.unsupported || lower == "<not counted>") return true;

  std::optional<std::string> plain = decimal_separator ? to_plain(text, *decimal_separator) : std::nullopt;
  if (!plain) plain = to_plain_in_any_locale(text);
  if (!plain) return false;
  // With no unit, an old perf gives a clock in milliseconds with a fraction, and a new one in nanoseconds.
  in_milliseconds |= is_clock && unit.empty() && plain->find('.') != std::string::npos &&
                     plain->find_first_of("eE") == std::string::npos;
  reading.value = in_milliseconds ? std::optional<Number>(parse_scaled(*plain, 6)) : parse_plain(*plain);
  return reading.value.has_value();
}

}  // namespace cs::importing
