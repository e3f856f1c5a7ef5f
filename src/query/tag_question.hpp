// Holds the conditions of --tag against the tags that a session has.
#pragma once

#include "query/table_writers.hpp"

namespace cs::query {

// A condition such as n=2 comes to mean the number alone if a call has that, and otherwise the text. One that
// no call meets gets a notice that offers the nearest value. It is called within a snapshot, and throws Error
// for a key that the session lacks.
void settle_tag_conditions(TableJob& job);

}  // namespace cs::query
