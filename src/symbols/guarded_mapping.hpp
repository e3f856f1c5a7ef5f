// Maps a file that may be truncated while it is mapped.
#pragma once

#include "symbols/open_file.hpp"

namespace cs::symbols {

// Debug information can take gigabytes, of which little is needed, so it is mapped and not read. A page that
// the file has lost would raise SIGBUS. Here it reads as zeros, and `OpenFile::has_changed` tells afterwards.
class GuardedMapping {
 public:
  explicit GuardedMapping(const OpenFile& file);
  GuardedMapping(const GuardedMapping&) = delete;
  GuardedMapping& operator=(const GuardedMapping&) = delete;
  ~GuardedMapping();

  // Empty if the file could not be mapped. What is written here does not reach the file.
  [[nodiscard]] std::span<std::byte> bytes() const { return bytes_; }
  // Gives back the memory of the first `size` bytes, which are read from the file again when they are needed.
  void release(std::size_t size) const;

 private:
  std::span<std::byte> bytes_;
  std::size_t guard_ = 0;
};

}  // namespace cs::symbols
