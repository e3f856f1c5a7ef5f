#include "timed/preload.hpp"

#include "base/error.hpp"
#include "base/file_descriptor.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include <filesystem>

namespace cs::timed {
namespace {

// Does to a page of our own what the library does to a program's. Returns errno, or 0.
int try_patching() {
  const auto bytes = static_cast<std::size_t>(getpagesize());
  void* page = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED) return errno;
  const FileDescriptor memory(open("/proc/self/mem", O_RDWR | O_CLOEXEC));
  const bool works = memory && mprotect(page, bytes, PROT_READ | PROT_EXEC) == 0 &&
                     pwrite(memory.get(), "", 1, reinterpret_cast<off_t>(page)) == 1;
  const int error = works ? 0 : errno;
  munmap(page, bytes);
  return error;
}

}  // namespace

std::string library_path() {
  std::error_code ignored;
  const std::filesystem::path folder = std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path();
  if (std::filesystem::exists(folder / library_name, ignored)) return folder / library_name;
  return (folder / CYCLESCOPE_PRELOAD_FROM_BIN / library_name).lexically_normal();
}

std::optional<Obstacle> obstacle() {
#if defined(__x86_64__)
  constexpr bool is_supported = true;
#else
  constexpr bool is_supported = false;
#endif
  if (!is_supported)
    return Obstacle{"it is supported only on x86-64", "Mark the functions with CYCLESCOPE instead."};
  if (const std::string path = library_path(); access(path.c_str(), R_OK) != 0)
    return Obstacle{fmt::format("cannot read {}: {}", path, describe_errno(errno)),
                    "Install cyclescope again."};
  if (const int error = try_patching(); error != 0)
    return Obstacle{fmt::format("a process may not change its own code here: {}", describe_errno(error)),
                    "Run without MemoryDenyWriteExecute, on a kernel with proc_mem.force_override=always."};
  return std::nullopt;
}

}  // namespace cs::timed
