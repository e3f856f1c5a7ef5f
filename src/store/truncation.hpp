// Finds out whether a session's file has lost its end. SQLite reads the bytes that a page lacks as zeros, and
// with a WAL it does not notice even whole pages that are missing.
#pragma once

#include "store/sqlite.hpp"

namespace cs::store {

// Throws Error unless every page is whole in the file or in its WAL. It runs within a transaction.
void check_not_cut_short(Database& database);
// For a file with no WAL. It needs only the header, so it can come before the schema, which may be what is
// cut.
void check_last_page_is_whole(Database& database);

}  // namespace cs::store
