// A session's stacks in the folded format, which flamegraph.pl, inferno and speedscope read.
#pragma once

#include "store/session.hpp"

namespace cs::exporting {

// Writes a line for each stack, with its nanoseconds in the range. A blocked stack ends in "[blocked]" or
// "[idle]". It replaces the file only once the new one is whole, and returns what the user should know.
std::vector<std::string> export_folded(store::Session& session, TimeRange range,
                                       const std::filesystem::path& path);

}  // namespace cs::exporting
