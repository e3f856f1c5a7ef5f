// What a launched command is given to load if it wants to: the Python package, and the ITT and NVTX plug-ins.
#pragma once

#include "counters/diagnosis.hpp"
#include "record/options.hpp"

namespace cs::record {

// Where a file that is installed in lib/cyclescope is.
std::string add_on_path(std::string_view name);

// These take and give a list as for --annotations. Throws Error.
void add_annotations(Annotations& annotations, std::string_view list);
std::string list_of(Annotations annotations);

// Adds the variables that name them to the command's environment. Throws Error.
void hand_over_add_ons(Options& launch);

std::vector<counters::Finding> diagnose_add_ons();

}  // namespace cs::record
