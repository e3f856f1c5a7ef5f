// Every counter that can be asked for by name on this machine.
#pragma once

#include "model/table.hpp"

namespace cs::counters {

std::vector<std::string> catalogue_names();

// Columns: name description unit block event device works status. It tries each counter whose name, block or
// description holds `pattern`, in which * and ? are wildcards.
Table catalogue(std::string_view pattern = {});

bool matches_pattern(std::string_view pattern, const std::string& name, std::string_view block,
                     std::string_view description);

}  // namespace cs::counters
