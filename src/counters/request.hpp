// The counters that a user asks for, as -e lists them.
#pragma once

#include "counters/proc_meters.hpp"
#include "probe/core/perf_event.hpp"

namespace cs::counters {

struct Request {
  std::string name;
  std::optional<cyclescope::perf::Event> event;  // either this
  const ProcCounter* from_proc = nullptr;        // or this
  bool follows_leader = false;                   // it is in a {group}, and not the first
  std::string note{};
};

// Each list is names and {groups} between commas. A name that comes twice is taken once. Throws Error.
std::vector<Request> parse_requests(std::span<const std::string> lists);

std::vector<std::string> default_counters(kernel::TargetKind kind);

// What a counter is, whether or not it can be had.
Counter describe(const Request& request, kernel::TargetKind kind);

}  // namespace cs::counters
