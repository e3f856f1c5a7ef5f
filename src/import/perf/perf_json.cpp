// A line of perf stat -j.
#include "base/units.hpp"
#include "import/numbers.hpp"
#include "import/perf/json_members.hpp"
#include "import/perf/perf_reading.hpp"

#include <algorithm>

namespace cs::importing {
namespace {

// In a locale with a decimal comma, perf writes it into numbers too. A comma of JSON's never precedes a
// digit.
std::string with_points(std::string_view line) {
  std::string json(line);
  bool in_text = false;
  for (std::size_t i = 1; i + 1 < json.size(); ++i) {
    if (json[i] == '"' && json[i - 1] != '\\') in_text = !in_text;
    if (!in_text && json[i] == ',' && is_digit(json[i - 1]) && is_digit(json[i + 1])) json[i] = '.';
  }
  return json;
}

// Metrics are last, and perf has written them as nan, inf and with commas missing.
std::string without_metrics(std::string json) {
  const std::size_t metrics = json.find(R"("metric-value")");
  if (metrics != std::string::npos && metrics > json.find(R"("event")"))
    json.replace(metrics, json.size(), "}");
  // An event with no metrics has been left with no closing brace.
  if (json.ends_with(", ")) json += '}';
  return json;
}

}  // namespace

std::optional<PerfReading> parse_perf_json(std::string_view line) {
  const std::size_t start = line.find('{');
  if (start == std::string_view::npos || line.find("counter-value") != line.rfind("counter-value"))
    return std::nullopt;
  const std::optional<JsonMembers> members = members_of(without_metrics(with_points(line.substr(start))));
  if (!members) return std::nullopt;
  const auto text = [&](std::string_view key) { return member(*members, key); };

  PerfReading reading{.event = std::string(text("event")),
                      .coverage = parse_percent(text("pcnt-running")).value_or(1),
                      .averaged = !text("variance").empty(),
                      .running_ns = parse_number(text("event-runtime"))};
  if (!text("cgroup").empty()) (reading.event += ' ') += text("cgroup");
  for (const char* key : {"interval", "timestamp"}) {
    const bool is_there =
        std::any_of(members->begin(), members->end(), [&](const auto& other) { return other.first == key; });
    if (is_there && !(reading.time_ns = parse_seconds(text(key)))) return std::nullopt;
  }
  for (const char* key : {"node", "socket", "die", "cluster", "cache", "core", "thread", "cpu"}) {
    if (!text(key).empty())
      reading.instance = (is_all_digits(text(key)) ? "CPU" : "") + std::string(text(key));
  }
  // Every value has six decimals here, so they say nothing of a clock's unit.
  std::string_view value = text("counter-value");
  if (value.ends_with(".000000") || value.ends_with(",000000")) value.remove_suffix(7);
  if (text("event").empty() || !set_value(reading, value, text("unit"), '.')) return std::nullopt;
  return reading;
}

}  // namespace cs::importing
