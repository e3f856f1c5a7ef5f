// A session as Trace Event JSON, which Perfetto and chrome://tracing read.
#pragma once

#include "store/session.hpp"

#include <ostream>

namespace cs::exporting {

// What viewers ignore and our importer reads: the category of our events, and two kinds of metadata.
inline constexpr std::string_view own_category = "cyclescope";
inline constexpr std::string_view folded_calls_record = "cyclescope_folded_calls";
inline constexpr std::string_view axis_record = "cyclescope_axis";

// Writes what ended in the range. Returns what the user should know about what the trace cannot show.
std::vector<std::string> export_trace(store::Session& session, TimeRange range, std::ostream& out);

// The same into a file, which it replaces only once the new one is whole. `progress` gets the share that is
// done, and cancels by returning false.
std::vector<std::string> export_trace(store::Session& session, TimeRange range,
                                      const std::filesystem::path& path,
                                      const std::function<bool(double)>& progress = {});

}  // namespace cs::exporting
