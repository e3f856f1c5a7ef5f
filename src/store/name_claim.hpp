// Keeps two processes from making a session under one name at once.
#pragma once

#include "base/error.hpp"
#include "base/file_descriptor.hpp"

#include <filesystem>

namespace cs::store {

// The name is another session's, or is about to be.
class NameTaken : public Error {
 public:
  using Error::Error;
};

// It is a lock on the folder, so it needs no file, and ends with its process. The claims of one process do
// not exclude each other. Where the folder cannot be read or locked, it excludes nothing.
class NameClaim {
 public:
  // Throws NameTaken if another process on this machine has a claim on `path`.
  explicit NameClaim(const std::filesystem::path& path);
  ~NameClaim();
  NameClaim(const NameClaim&) = delete;
  NameClaim& operator=(const NameClaim&) = delete;

 private:
  FileDescriptor folder_;
};

}  // namespace cs::store
