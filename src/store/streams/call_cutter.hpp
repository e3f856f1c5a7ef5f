#pragma once

#include "store/cut.hpp"

namespace cs::store {

// Copies the calls that end in the range, with their depths, parents and counts.
Cutter call_cutter(Cut& cut);

}  // namespace cs::store
