#include "symbols/open_file.hpp"

#include <fmt/format.h>

#include <fcntl.h>
#include <sys/mman.h>

namespace cs::symbols {

FileVersion FileVersion::of(const struct stat& status) {
  return {status.st_dev, status.st_ino, static_cast<std::uint64_t>(status.st_size), status.st_mtim.tv_sec,
          status.st_mtim.tv_nsec};
}

FileRef OpenFile::open(const std::string& path) {
  const FileDescriptor place(::open(path.c_str(), O_PATH | O_CLOEXEC));
  struct stat status {};
  if (!place || fstat(place.get(), &status) != 0 || !S_ISREG(status.st_mode)) return nullptr;
  // Without O_NONBLOCK, this would wait for whoever holds a lease on the file.
  FileDescriptor fd(
      ::open(fmt::format("/proc/self/fd/{}", place.get()).c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  return fd ? std::make_shared<const OpenFile>(std::move(fd)) : nullptr;
}

FileRef OpenFile::holding(std::span<const std::byte> bytes) {
  FileDescriptor fd(memfd_create("cyclescope-symbols", MFD_CLOEXEC));
  if (!fd || write(fd.get(), bytes.data(), bytes.size()) != std::ssize(bytes)) return nullptr;
  return std::make_shared<const OpenFile>(std::move(fd));
}

OpenFile::OpenFile(FileDescriptor fd) : fd_(std::move(fd)), version_(present_version()) {}

FileVersion OpenFile::present_version() const {
  struct stat status {};
  return fstat(fd_.get(), &status) == 0 ? FileVersion::of(status) : FileVersion{};
}

std::string OpenFile::read(std::uint64_t offset, std::size_t size) const {
  std::string bytes(size, '\0');
  const ssize_t count = pread(fd_.get(), bytes.data(), size, static_cast<off_t>(offset));
  bytes.resize(count < 0 ? 0 : static_cast<std::size_t>(count));
  return bytes;
}

}  // namespace cs::symbols
