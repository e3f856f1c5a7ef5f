// rocprofiler's definitions of a GPU's counters and derived metrics.
#pragma once

#include "import/input.hpp"
#include "model/records.hpp"

#include <map>
#include <span>
#include <vector>

namespace cs::importing {

struct GpuCounter {
  std::string name;
  std::string description;
  std::string block;
  std::string event;
  std::string formula;  // empty for a hardware counter
};

struct GpuDefinitions {
  std::string gpu;
  std::map<std::string, GpuCounter> counters;
  std::vector<std::string> architectures;  // all that the file has
  std::vector<std::string> notices;
};

inline constexpr std::size_t max_definitions_bytes = 16U << 20U;

// Reads metrics.xml or counter_defs.yaml. The formulas are then in our language. Throws Error.
GpuDefinitions read_gpu_definitions(const std::filesystem::path& path, const std::string& gpu);

// These read one dialect each, and leave the formulas as they were written.
void read_metrics_xml(Input& input, GpuDefinitions& definitions);
void read_counter_defs(Input& input, GpuDefinitions& definitions);
// Throws Error if the file is longer than `max_definitions_bytes`.
std::string_view whole_text(Input& input);

struct GpuMetric {
  Formula formula;
  std::string problem;                 // why it cannot be worked out from the counters; empty if it can
  std::vector<std::string> constants;  // that it lacks, such as SE_NUM
  std::vector<std::string> formulas;   // the others that it names, however indirectly
  bool uses_counters = false;
};

// The definitions that are formulas, but for those that `counters` or `given` take the place of.
std::vector<GpuMetric> gpu_metrics(const GpuDefinitions& definitions, std::span<const std::string> counters,
                                   std::span<const Formula> given);

// Whether a counter's values mean anything when they are added up over dispatches: a share's do not. Empty if
// the definitions do not say.
std::optional<bool> adds_up(const GpuDefinitions& definitions, const std::string& counter);

// The hardware counters that the definitions have or name.
std::vector<std::string> hardware_counters(const GpuDefinitions& definitions);

}  // namespace cs::importing
