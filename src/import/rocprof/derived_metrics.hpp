// What rocprofiler's definitions add to an import.
#pragma once

#include "import/imported_session.hpp"
#include "import/rocprof/gpu_definitions.hpp"

namespace cs::importing {

// Gives the session's counters their descriptions, and returns the derived metrics that they are enough for.
// `given` are the user's own formulas, which may supply constants or name metrics.
std::vector<Formula> apply_definitions(ImportedSession& session, const GpuDefinitions& definitions,
                                       std::span<const Formula> given);

}  // namespace cs::importing
