// Small JSON objects, such as an event's arguments or a line of perf's.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace cs::importing {

inline constexpr int max_json_depth = 256;

// Numbers are as they were written, and truths are 0 and 1. Any other value that is not text is empty.
using JsonMembers = std::vector<std::pair<std::string, std::string>>;

// Of the object that `json` starts with. Empty if it is malformed.
std::optional<JsonMembers> members_of(std::string_view json);

// Empty if there is none.
std::string_view member(const JsonMembers& members, std::string_view key);

std::string without_spaces(std::string_view json);

}  // namespace cs::importing
