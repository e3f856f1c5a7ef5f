// One function for each format. Each reads all of the input into the session, and throws Error or Cancelled.
#pragma once

#include "import/imported_session.hpp"
#include "import/input.hpp"

namespace cs::importing {

inline constexpr std::size_t max_imported_names = 1'000'000;
inline constexpr std::size_t max_imported_threads = 1'000'000;

void import_trace(Input& input, ImportedSession& session);
void import_rocprof(Input& input, ImportedSession& session);
// Returns false if there is nothing of perf's in the input.
bool import_perf_stat(Input& input, ImportedSession& session);

}  // namespace cs::importing
