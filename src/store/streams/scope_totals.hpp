// Reads each scope's totals, which cost the same to read however long the session is.
#pragma once

#include "store/session.hpp"

namespace cs::store {

// Gives each scope's number of calls in the whole session, and how many of those were folded.
void for_each_scope_count(Session& session,
                          const std::function<void(NameId, std::int64_t calls, std::int64_t folded)>& visit);

}  // namespace cs::store
