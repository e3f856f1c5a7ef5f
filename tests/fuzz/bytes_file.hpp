#pragma once

#include "base/error.hpp"
#include "base/file_descriptor.hpp"

#include <sys/mman.h>

#include <cstdint>
#include <filesystem>

namespace cs::test {

// Calls `read` with the path of a file in memory that holds the bytes. It may refuse them, with a reason.
template <typename Read>
void read_as_file(const std::uint8_t* data, std::size_t size, Read read) {
  const FileDescriptor file(memfd_create("input", MFD_CLOEXEC));
  if (write(file.get(), data, size) != static_cast<ssize_t>(size)) std::abort();
  try {
    read(std::filesystem::path(fmt::format("/proc/self/fd/{}", file.get())));
  } catch (const Error& error) {
    if (*error.what() == '\0') std::abort();
  }
}

}  // namespace cs::test
