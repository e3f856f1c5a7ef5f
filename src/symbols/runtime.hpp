// Tells the code of a language's runtime from the program's own.
#pragma once

#include <string_view>

namespace cs::symbols {

bool is_c_library(std::string_view file_name);
bool is_runtime_library(std::string_view file_name);

// For a function that was compiled into another module. `source` is empty if it is not known.
bool is_runtime_function(std::string_view name, std::string_view source, bool is_rust);

}  // namespace cs::symbols
