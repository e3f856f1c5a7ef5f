// Names one call or turn in a few characters, so that another program can point to it.
#pragma once

#include "query/worst.hpp"

namespace cs::query {

// "START_NS:DURATION_NS"
std::string reference_to(const Outlier& call);

// Throws Error if the text is not a reference, or the session has no such call or turn.
WorstCall call_referred_to(Session& session, std::string_view reference);

}  // namespace cs::query
