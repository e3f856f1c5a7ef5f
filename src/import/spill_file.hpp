#pragma once

#include "base/file_descriptor.hpp"

#include <filesystem>
#include <span>
#include <vector>

namespace cs::importing {

// Bytes to read back later. Beyond a megabyte they go to a file with no name, which nothing can leave behind.
class SpillFile {
 public:
  // The file is beside `neighbour`, since /tmp may be memory.
  explicit SpillFile(std::filesystem::path neighbour) : neighbour_(std::move(neighbour)) {}

  // Returns the offset at which `read` finds the bytes.
  std::size_t append(std::span<const std::byte> bytes);
  // Reads from within what one call appended. Small reads go through a cache of 8 MiB at most.
  void read(std::size_t offset, std::span<std::byte> bytes);

 private:
  struct Block {
    std::size_t offset = 0;
    std::vector<std::byte> bytes;
  };

  void write(std::span<const std::byte> bytes);
  void read_from_disk(std::size_t offset, std::span<std::byte> bytes) const;
  // What the file has from `offset` to the end of the block that holds it.
  std::span<const std::byte> cached_from(std::size_t offset);

  std::filesystem::path neighbour_;
  FileDescriptor file_;
  std::size_t written_ = 0;
  std::vector<std::byte> waiting_;
  std::vector<Block> cache_;
};

}  // namespace cs::importing
