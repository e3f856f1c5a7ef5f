// The names that libpfm4 has for this CPU's events. A build without the library has none.
#pragma once

#include "probe/core/perf_event.hpp"

#include <string>
#include <vector>

namespace cs::counters {

struct LibpfmEvent {
  std::string name;
  std::string pmu;
  std::string description;
};

std::vector<LibpfmEvent> libpfm_events();
std::optional<cyclescope::perf::Event> find_libpfm_event(std::string_view name);

}  // namespace cs::counters
