// Cuts a range of a session into a session of its own.
#pragma once

#include "store/session.hpp"
#include "store/session_writer.hpp"

namespace cs::exporting {

// It holds the calls, stalls, events and samples that ended in the range. Its times run from the start of the
// earliest of those calls and stalls, which the info key `excerpt_from_ns` gives. `progress` gets the share
// that is done, and cancels by returning false. Returns what the user should know. Throws Error or Cancelled,
// and then leaves `output` as it was.
std::vector<std::string> write_excerpt(store::Session& session, TimeRange range,
                                       const std::filesystem::path& output, store::IfExists if_exists,
                                       const std::function<bool(double)>& progress = {});

}  // namespace cs::exporting
