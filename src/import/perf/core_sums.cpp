#include "import/perf/core_sums.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

namespace cs::importing {
namespace {

using CoreParts = std::vector<const PerfReading*>;

// "cpu_core/cycles/u" is "cycles:u". It is empty for an event given by its terms, which each type of core
// reads in its own way.
std::string name_without_core_type(std::string_view event) {
  const std::string_view core = core_type_of(event);
  if (core.empty()) return "";
  event.remove_prefix(core.size() + 1);
  const std::size_t end = event.find('/');
  if (end == std::string_view::npos || end == 0 || event.find('=') != std::string_view::npos) return "";
  const std::string_view rest = event.substr(end + 1);
  const bool has_modifiers = !rest.empty() && rest.front() != ' ' && rest.front() != ':';
  return std::string(event.substr(0, end)) + (has_modifiers ? ":" : "") + std::string(rest);
}

// A program is on one type of core at a time, so its parts were enabled for equally long, and their shares of
// that time add up to 1 at most.
bool are_of_a_program(const CoreParts& counted) {
  double shares = 0;
  std::set<double> enabled_ns;
  for (const PerfReading* part : counted) {
    shares += part->coverage;
    if (part->running_ns && part->coverage >= 0.01) enabled_ns.insert(*part->running_ns / part->coverage);
  }
  return shares <= 1.02 && instance_kind(counted.front()->instance) != PerfInstance::group &&
         (enabled_ns.empty() || *enabled_ns.rbegin() <= 1.05 * *enabled_ns.begin());
}

// perf scales each of a program's parts up to the whole time, as if it had run on that type of core
// throughout. That is undone, and only the time in which no part counted is made up for.
PerfReading sum_of(CoreParts parts, const std::string& name, bool is_of_machine) {
  PerfReading sum = *parts.front();
  sum.event = name;
  const auto supported = std::ranges::count(parts, false, &PerfReading::unsupported);
  std::erase_if(parts, [](const PerfReading* part) { return !part->value; });
  if (parts.empty()) return sum;
  Number scaled = 0;
  Number unscaled = 0;
  double shares = 0;
  for (const PerfReading* part : parts) {
    scaled += part->value.value_or(0);
    unscaled += part->value.value_or(0) * part->coverage;
    shares += part->coverage;
  }
  sum.unsupported = false;
  if (is_of_machine || shares <= 0 || !are_of_a_program(parts)) {
    sum.value = scaled;
    sum.coverage = shares / static_cast<double>(std::max(supported, std::ssize(parts)));
  } else {
    // perf rounds each share to a hundredth of a percent.
    sum.coverage = shares > 0.9995 ? 1 : shares;
    sum.value = std::round(unscaled / shares);
  }
  return sum;
}

// By default perf counts cpu-clock for the machine, and task-clock for a program.
std::optional<bool> is_of_machine_by_clock(std::span<const PerfReading> readings) {
  const auto has = [&](std::string_view clock) {
    return std::ranges::any_of(readings,
                               [clock](const PerfReading& one) { return one.event.starts_with(clock); });
  };
  return has("cpu-clock") != has("task-clock") ? std::optional(has("cpu-clock")) : std::nullopt;
}

}  // namespace

std::vector<PerfReading> sums_over_core_types(std::span<const PerfReading> readings,
                                              std::optional<bool> is_of_machine) {
  struct Event {
    std::set<std::string_view> core_types;
    std::map<std::string_view, CoreParts> by_instance;
    bool is_ambiguous = false;
  };
  std::map<std::string, Event> events;
  for (const PerfReading& reading : readings) {
    const std::string name = name_without_core_type(reading.event);
    if (name.empty()) continue;
    Event& event = events[name];
    const std::string_view core = core_type_of(reading.event);
    event.core_types.insert(core);
    CoreParts& parts = event.by_instance[reading.instance];
    event.is_ambiguous = event.is_ambiguous || std::ranges::any_of(parts, [&](const PerfReading* other) {
                           return core_type_of(other->event) == core;
                         });
    if (!event.is_ambiguous) parts.push_back(&reading);
  }
  for (const PerfReading& reading : readings) events.erase(reading.event);

  if (!is_of_machine) is_of_machine = is_of_machine_by_clock(readings);
  // With so many events, a machine's parts may each have counted for half of the time or less, as a program's
  // do.
  constexpr std::size_t most_that_get_half = 8;
  const bool may_mislead = !is_of_machine && events.size() > most_that_get_half;

  std::vector<PerfReading> sums;
  for (const auto& [name, event] : events) {
    if (event.core_types.size() < 2 || event.is_ambiguous) continue;
    for (const auto& [instance, parts] : event.by_instance) {
      const bool has_one_part =
          std::ranges::count_if(parts, [](const PerfReading* part) { return part->value.has_value(); }) < 2;
      if (!may_mislead || has_one_part || !are_of_a_program(parts))
        sums.push_back(sum_of(parts, name, is_of_machine.value_or(false)));
    }
  }
  return sums;
}

}  // namespace cs::importing
