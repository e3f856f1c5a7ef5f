// Files that are written under a passing name, so that a failure leaves the user's own as it was.
#pragma once

#include <filesystem>
#include <functional>
#include <ostream>

namespace cs::store {

// An empty file that only its owner can read, in the folder of `neighbour`. It is removed unless it has
// moved.
class TemporaryFile {
 public:
  explicit TemporaryFile(const std::filesystem::path& neighbour);
  ~TemporaryFile();
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

// Replaces the file, all at once, with what `write` writes. A failed write throws an Error that names `path`.
void replace_file(const std::filesystem::path& path, const std::function<void(std::ostream&)>& write,
                  std::filesystem::perms permissions = std::filesystem::perms::owner_read |
                                                       std::filesystem::perms::owner_write);

}  // namespace cs::store
