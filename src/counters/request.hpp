// The counters that a user asks for, as -e lists them.
#pragma once

#include "counters/proc_meters.hpp"
#include "probe/core/perf_event.hpp"

namespace cs::counters {

struct Request {
  std::string name;
  // Exactly one of `event` and `from_proc` is set.
  std::optional<cyclescope::perf::Event> event;
  const ProcCounter* from_proc = nullptr;
  bool follows_leader = false;  // it is in a {group}, and not the first
  std::string note{};
};

// Each list is names and {groups} between commas. A name that comes twice is taken once. Throws Error.
std::vector<Request> parse_requests(std::span<const std::string> lists);

std::vector<std::string> default_counters(kernel::TargetKind kind);

// Gives a counter's name, kind, origin and unit, whether or not it can be opened.
Counter describe(const Request& request, kernel::TargetKind kind);

}  // namespace cs::counters
