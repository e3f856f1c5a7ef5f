// A session's stacks in the folded format, which flamegraph.pl, inferno and speedscope read.
#pragma once

#include "query/profile.hpp"

namespace cs::exporting {

// Writes a line for each stack, with its nanoseconds in the range. A blocked stack ends in "[blocked]" or
// "[idle]". It replaces the file only once the new one is whole, and returns what the user should know.
std::vector<std::string> export_folded(store::Session& session, TimeRange range,
                                       const std::filesystem::path& path);
// The same for any time that a profile can be of.
std::vector<std::string> export_folded_profile(store::Session& session,
                                               const query::ProfileQuestion& question,
                                               const std::filesystem::path& path);

}  // namespace cs::exporting
