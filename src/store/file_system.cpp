#include "store/file_system.hpp"

#include "base/error.hpp"
#include "base/file_descriptor.hpp"
#include "store/temporary_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/vfs.h>

#include <cstdint>

namespace cs::store {

std::optional<std::string_view> shared_file_system_of(const std::filesystem::path& path) {
  struct statfs system {};
  if (statfs(path.c_str(), &system) != 0) return std::nullopt;
  // Several of these are not in the kernel's headers.
  switch (static_cast<std::uint32_t>(system.f_type)) {
    case 0x00006969: return "NFS";
    case 0x0000517B:
    case 0xFE534D42:
    case 0xFF534D42: return "SMB";
    case 0x65735546: return "FUSE";
    case 0x01021997: return "9p";
    case 0x00C36400: return "Ceph";
    case 0x5346414F:
    case 0x6B414653: return "AFS";
    case 0x0BD00BD0: return "Lustre";
    case 0x47504653: return "GPFS";
    case 0x19830326: return "BeeGFS";
    case 0x01161970: return "GFS2";
    case 0x7461636F: return "OCFS2";
    case 0x786F4256: return "vboxsf";
    default: return std::nullopt;
  }
}

std::optional<std::string> lack_for_live_session(const std::filesystem::path& path) {
  const TemporaryFile trial(path);
  const FileDescriptor file(open(trial.path().c_str(), O_RDWR | O_CLOEXEC));
  if (!file) throw Error("cannot create '{}': {}", path.string(), describe_errno(errno));
  struct flock lock {
    .l_type = F_WRLCK, .l_whence = SEEK_SET
  };
  if (fcntl(file.get(), F_SETLK, &lock) != 0) return fmt::format("locks ({})", describe_errno(errno));
  constexpr std::size_t index_bytes = 32 << 10;
  void* mapping = mmap(nullptr, index_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  if (mapping == MAP_FAILED) return fmt::format("shared mappings ({})", describe_errno(errno));
  munmap(mapping, index_bytes);
  return std::nullopt;
}

void check_folder_for_live_session(const std::filesystem::path& path) {
  if (const std::optional<std::string> lack = lack_for_live_session(path)) {
    throw Error(
        "cannot write a live session to '{}': its file system has no {}. Write it to a local disk, and move "
        "it once it is finished",
        path.string(), *lack);
  }
}

}  // namespace cs::store
