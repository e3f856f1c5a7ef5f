// The machine's GPUs: NVIDIA's through NVML, and AMD's through amdgpu's files. Any call here may be slow.
#pragma once

#include "model/records.hpp"

#include <functional>

namespace cs::counters {

// In percent, bytes, watts, megahertz and degrees Celsius.
enum class GpuGauge : std::uint8_t { busy, memory, power, clock, temperature };

struct GpuAnswer {
  std::optional<Number> value;
  bool is_supported = true;
  std::string problem{};  // why there is no value
};

struct Gpu {
  std::string name;
  std::function<GpuAnswer(GpuGauge)> read;  // from any thread
};

struct FoundGpus {
  std::vector<Gpu> all;  // NVIDIA's in NVML's order, and then AMD's in the order of their cards
  std::string why_none;
};

FoundGpus find_gpus();

}  // namespace cs::counters
