// A user's own SQL over a session.
#pragma once

#include "model/table.hpp"
#include "store/session.hpp"

namespace cs::store {

// Runs one statement that only reads. It sees the views, the tables, and `calls`. Throws Error.
void run_sql(Session& session, const std::string& sql, RowSink& sink);

}  // namespace cs::store
