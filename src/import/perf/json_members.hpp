// The members of a small JSON object, such as a line of perf stat -j.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace cs::importing {

// Numbers are as they were written, and booleans are 0 and 1. Any other value that is not text is empty.
using JsonMembers = std::vector<std::pair<std::string, std::string>>;

// Reads the object that `json` starts with. Empty if it is malformed.
std::optional<JsonMembers> members_of(std::string_view json);

// Empty if no member has that key.
std::string_view member(const JsonMembers& members, std::string_view key);

}  // namespace cs::importing
