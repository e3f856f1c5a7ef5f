// On a hybrid CPU, perf lists an event once for each type of core. This adds them up under the event's plain
// name, as a recording has it.
#pragma once

#include "import/perf/perf_reading.hpp"

#include <span>
#include <vector>

namespace cs::importing {

// Returns a reading for each event and instance of one interval, if several types of core have that event.
// `is_of_machine` is whether perf counted the whole machine or a program, if the file's title has said so.
std::vector<PerfReading> sums_over_core_types(std::span<const PerfReading> readings,
                                              std::optional<bool> is_of_machine);

}  // namespace cs::importing
