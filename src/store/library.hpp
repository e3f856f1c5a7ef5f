// The folder in which sessions go by default.
#pragma once

#include <filesystem>
#include <vector>

namespace cs::store {

// $XDG_DATA_HOME/cyclescope/sessions. It may not exist yet.
std::filesystem::path library_folder();

// Returns a path that is not in use, with a name such as "server-20260314-101500.cyclescope". It makes the
// folder if need be.
std::filesystem::path new_library_path(std::string_view label);

std::vector<std::filesystem::path> library_sessions();

// Whether both exist, and are one file.
inline bool is_same_file(const std::filesystem::path& a, const std::filesystem::path& b) {
  std::error_code ignored;
  return std::filesystem::equivalent(a, b, ignored);
}

}  // namespace cs::store
