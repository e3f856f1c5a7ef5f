// Finds the very file that a process has mapped, which may no longer be the one at its path.
#pragma once

#include "kernel/mappings.hpp"
#include "symbols/open_file.hpp"

#include <optional>

namespace cs::symbols {

struct FoundFile {
  std::string path;  // by which this process can open it
  FileVersion version;
};
std::optional<FoundFile> find_mapped_file(pid_t pid, const kernel::Mapping& mapping);

// On overlayfs, a file that is written to keeps its inode's number while processes keep its old contents.
// This compares its headers with those at `header_address` in the process, if they can be read.
bool is_newer_copy(const OpenFile& file, pid_t pid, std::uint64_t header_address);

// Without the kernel's " (deleted)".
std::string plain_path(const kernel::Mapping& mapping);

// Where the process's own "/" is, while it lives.
std::string root_of(pid_t pid);

}  // namespace cs::symbols
