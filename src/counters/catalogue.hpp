// Every counter that can be asked for by name on this machine.
#pragma once

#include "model/table.hpp"

namespace cs::counters {

std::vector<std::string> catalogue_names();

// Tries each counter that matches `pattern`, and gives it a row with the columns name, description, unit,
// block, event, device, works, status and note. A pattern is part of a name, block or description, or a whole
// name with the wildcards * and ?.
Table catalogue(std::string_view pattern = {});

bool matches_pattern(std::string_view pattern, const std::string& name, std::string_view block,
                     std::string_view description);

}  // namespace cs::counters
