#pragma once

#include "import/imported_session.hpp"
#include "import/rocprof/gpu_definitions.hpp"

namespace cs::importing {

// Saves the derived metrics that the session's counters are enough for, and the user's own formulas. Throws
// Error if one of the user's is wrong.
void add_formulas(ImportedSession& session, const GpuDefinitions& definitions,
                  std::span<const Formula> given);

}  // namespace cs::importing
