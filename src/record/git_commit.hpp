#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace cs::record {

// The commit that is checked out in the git repository around the folder. It reads a few small files and does
// not run git, which would take milliseconds, and would obey a configuration that may come from anyone.
std::optional<std::string> git_commit_of(const std::filesystem::path& folder);

}  // namespace cs::record
