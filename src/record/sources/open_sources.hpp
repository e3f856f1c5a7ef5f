// The one place that knows which sources a recording has, and what each needs of the others.
#pragma once

#include "record/options.hpp"
#include "record/sources/counter_source.hpp"

namespace cs::record {

struct OpenSources {
  Sources sources;
  CounterSource& counters;  // among them
};

// The session's time starts here. `pid` is the process to record, or 0 for the machine. `arena` is null if
// there is no probe to read yet.
OpenSources open_sources(const Options& options, std::span<const counters::Request> requests, pid_t pid,
                         std::unique_ptr<SharedArena> arena);

}  // namespace cs::record
