// A file that someone else owns, and may change at any time.
#pragma once

#include "base/file_descriptor.hpp"

#include <sys/stat.h>

#include <compare>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

namespace cs::symbols {

// It differs once a file has been replaced or written to.
struct FileVersion {
  dev_t device = 0;
  ino_t inode = 0;
  std::uint64_t size = 0;
  std::int64_t modified_s = 0;
  std::int64_t modified_ns = 0;  // within that second

  static FileVersion of(const struct stat& status);
  auto operator<=>(const FileVersion&) const = default;
};

// Any thread may use it.
class OpenFile {
 public:
  // Returns null unless it is a regular file. A FIFO or a device is never opened.
  static std::shared_ptr<const OpenFile> open(const std::string& path);
  static std::shared_ptr<const OpenFile> holding(std::span<const std::byte> bytes);
  explicit OpenFile(FileDescriptor fd);

  [[nodiscard]] int fd() const { return fd_.get(); }
  // As it was when it was opened.
  [[nodiscard]] const FileVersion& version() const { return version_; }
  [[nodiscard]] FileVersion present_version() const;
  [[nodiscard]] bool has_changed() const { return present_version() != version_; }
  // It gives fewer bytes at the end of the file, or after an error.
  [[nodiscard]] std::string read(std::uint64_t offset, std::size_t size) const;

 private:
  FileDescriptor fd_;
  FileVersion version_;
};
using FileRef = std::shared_ptr<const OpenFile>;

}  // namespace cs::symbols
