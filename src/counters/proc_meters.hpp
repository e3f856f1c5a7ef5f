// Counters that come from /proc, which need neither root nor perf events.
#pragma once

#include "counters/meter.hpp"

#include <span>

namespace cs::counters {

struct ProcCounter {
  std::string_view name;
  CounterKind kind;
  CounterOrigin origin;
  std::string_view unit;
  std::string_view description;  // empty if it only stands in for the perf event of the same name
  OpenCounter (*open)(const kernel::Target& target);  // Throws kernel::Unavailable.
};

std::span<const ProcCounter> process_counters();
std::span<const ProcCounter> machine_counters();

// The CPU time of a target's processes, with no parts. Throws kernel::Unavailable.
std::unique_ptr<Meter> open_cpu_time(const kernel::Target& target);

}  // namespace cs::counters
