// All that `doctor` says.
#pragma once

#include "counters/diagnosis.hpp"

namespace cs::record {

std::vector<counters::Finding> diagnose();

}  // namespace cs::record
