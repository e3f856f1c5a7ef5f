#pragma once

#include "counters/diagnosis.hpp"

namespace cs::record {

// Whether live sessions work in the library and in the working folder.
std::vector<counters::Finding> diagnose_folders();

}  // namespace cs::record
