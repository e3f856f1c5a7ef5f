#pragma once

#include <string>
#include <unordered_map>

namespace cs::importing {

struct TextHash : std::hash<std::string_view> {
  using is_transparent = void;
};

// Finds a string_view without copying it.
template <typename Value>
using TextMap = std::unordered_map<std::string, Value, TextHash, std::equal_to<>>;

}  // namespace cs::importing
