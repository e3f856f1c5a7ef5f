// A session as Trace Event JSON, which Perfetto and chrome://tracing read.
#pragma once

#include "store/session.hpp"

#include <ostream>

namespace cs::exporting {

// Writes what ended in the range. Returns what the user should know about what the trace cannot show.
std::vector<std::string> export_trace(store::Session& session, TimeRange range, std::ostream& out);

// Writes the trace into a file, which it replaces only once the new one is whole. `progress` gets the share
// that is done, and cancels by returning false.
std::vector<std::string> export_trace(store::Session& session, TimeRange range,
                                      const std::filesystem::path& path,
                                      const std::function<bool(double)>& progress = {});

}  // namespace cs::exporting
