// Gauges of the GPUs. Each has a thread that asks the drivers, so that a slow one delays no other counter.
#pragma once

#include "counters/diagnosis.hpp"
#include "counters/proc_meters.hpp"

namespace cs::counters {

std::span<const ProcCounter> gpu_counters();

Finding try_gpus();

}  // namespace cs::counters
