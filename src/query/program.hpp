// What stays the same when a command's arguments change.
#pragma once

#include <filesystem>
#include <span>
#include <string>

namespace cs::query {

struct Program {
  std::string name;  // that of its file, and for an interpreter or a build tool also that of what it runs
  // Whether the name means another program in another working folder, as ./a.out and make do.
  bool is_of_folder = false;

  // What tells it from all other programs, when it is run in that folder.
  [[nodiscard]] std::string in(const std::filesystem::path& folder) const;
};

// A launcher such as taskset is no part of it.
Program program_of(std::span<const std::string> command);

}  // namespace cs::query
