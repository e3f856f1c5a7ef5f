// The running processes that a recording could attach to.
#pragma once

#include "model/table.hpp"

namespace cs::record {

// Processes that link the probe come first, and then the newest. The column `pid` is text, so that a filter
// finds it, and `id` is the same as a number.
Table attachable_processes();

}  // namespace cs::record
