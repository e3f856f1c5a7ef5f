// A recorder that the agent starts, and that goes on whatever becomes of the agent and its connection.
#pragma once

#include "record/options.hpp"

namespace cs::remote {

// It records into the library, and tells of itself in the spool with this id, which exists once this returns.
// If it exists already, nothing is started.
// The caller has only one thread, and no session open. Throws Error.
void start_detached_recorder(const std::string& id, const record::Options& options);

}  // namespace cs::remote
