#pragma once

#include "exchange/gpu_definitions.hpp"
#include "exchange/imported_session.hpp"

namespace cs::exchange {

// Saves the derived metrics that the session's counters are enough for, and the user's own formulas. Throws
// Error if one of the user's is wrong.
void add_formulas(ImportedSession& session, const GpuDefinitions& definitions,
                  std::span<const Formula> given);

}  // namespace cs::exchange
