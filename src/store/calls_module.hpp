// The virtual table `calls`, which decodes only the chunks that a query's constraints leave.
#pragma once

#include "store/session.hpp"

namespace cs::store {

// `session` outlives the connection.
void add_calls_table(Database& database, Session& session);

}  // namespace cs::store
