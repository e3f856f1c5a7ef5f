// The sessions in the library.
#pragma once

#include "model/table.hpp"

namespace cs::query {

// A row for each, the newest first. One that is being recorded has the id of its recorder's process.
Table library_table();

}  // namespace cs::query
