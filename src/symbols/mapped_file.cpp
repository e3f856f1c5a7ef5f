#include "symbols/mapped_file.hpp"

#include <fmt/format.h>

#include <elf.h>
#include <linux/magic.h>
#include <sys/uio.h>
#include <sys/vfs.h>

namespace cs::symbols {
namespace {

bool is_the_mapped_file(const std::string& path, const struct stat& status, const kernel::Mapping& mapping) {
  if (status.st_dev == mapping.device) return status.st_ino == mapping.inode;
  // These file systems give stat another device than the kernel gives for a mapping. overlayfs may also put
  // the number of a layer in the inode's high bits.
  struct statfs system {};
  if (statfs(path.c_str(), &system) != 0) return false;
  constexpr ino_t without_layer = (ino_t{1} << 48) - 1;
  if (system.f_type == OVERLAYFS_SUPER_MAGIC) return ((status.st_ino ^ mapping.inode) & without_layer) == 0;
  constexpr unsigned bcachefs_magic = 0xca451a4e;
  return (system.f_type == BTRFS_SUPER_MAGIC || system.f_type == bcachefs_magic) &&
         status.st_ino == mapping.inode;
}

}  // namespace

std::optional<FoundFile> find_mapped_file(pid_t pid, const kernel::Mapping& mapping) {
  const std::string path = plain_path(mapping);
  // The last two lead to a file that has been deleted, but only root may follow map_files.
  for (const std::string& candidate :
       {root_of(pid) + path, path, fmt::format("/proc/{}/exe", pid),
        fmt::format("/proc/{}/map_files/{:x}-{:x}", pid, mapping.start, mapping.end)}) {
    struct stat status {};
    if (stat(candidate.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
        is_the_mapped_file(candidate, status, mapping))
      return FoundFile{candidate, FileVersion::of(status)};
  }
  return std::nullopt;
}

bool is_newer_copy(const OpenFile& file, pid_t pid, std::uint64_t header_address) {
  struct statfs system {};
  if (fstatfs(file.fd(), &system) != 0 || system.f_type != OVERLAYFS_SUPER_MAGIC) return false;
  // This much holds the sizes of the segments and the build id, and nothing that the loader changes.
  const std::string headers = file.read(0, 1024);
  std::string loaded(headers.size(), '\0');
  const iovec here{loaded.data(), loaded.size()};
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  const iovec there{reinterpret_cast<void*>(header_address), loaded.size()};
  return process_vm_readv(pid, &here, 1, &there, 1, 0) == std::ssize(loaded) && loaded.starts_with(ELFMAG) &&
         loaded != headers;
}

std::string plain_path(const kernel::Mapping& mapping) {
  constexpr std::string_view deleted = " (deleted)";
  return mapping.path.substr(0, mapping.path.size() - (mapping.path.ends_with(deleted) ? deleted.size() : 0));
}

std::string root_of(pid_t pid) { return fmt::format("/proc/{}/root", pid); }

}  // namespace cs::symbols
