// The parts of a process's memory that hold code.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <vector>

namespace cs::kernel {

struct Mapping {
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  std::uint64_t file_offset = 0;
  dev_t device = 0;
  ino_t inode = 0;  // 0 if it has no file
  // As the kernel gives it: a path, perhaps followed by " (deleted)", or "[vdso]", "//anon" or nothing.
  std::string path;

  bool operator==(const Mapping&) const = default;
};

// The executable mappings, in order of address. There are none if the process has gone, or may not be read.
std::vector<Mapping> code_mappings(pid_t pid);

}  // namespace cs::kernel
