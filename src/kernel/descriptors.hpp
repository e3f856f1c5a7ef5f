// What another process's file descriptors lead to.
#pragma once

#include "base/file_descriptor.hpp"

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <unordered_map>

namespace cs::kernel {

struct OpenFile {
  enum class Kind : std::uint8_t { unknown, stored, device, pipe, socket };

  Kind kind = Kind::unknown;
  // A path; a socket's peer, or its own address if it listens; or the kernel's text, such as "pipe:[1234]".
  std::string name;
};

class Descriptors {
 public:
  explicit Descriptors(pid_t pid) : pid_(pid) {}

  // `tid` is a live thread of the process.
  OpenFile describe(pid_t tid, int fd);

 private:
  std::string address_of(int fd, const std::string& link);

  pid_t pid_;
  FileDescriptor process_;
  std::unordered_map<std::string, std::string> addresses_;  // by the socket's link in /proc
};

}  // namespace cs::kernel
