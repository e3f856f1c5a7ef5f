// SPDX-License-Identifier: MIT
#include "arena_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>

namespace cyclescope::layout {
namespace {

void fault_in(Region region) {
  const auto [start, bytes] = region;
  constexpr int populate_read = 22;  // MADV_POPULATE_READ and _WRITE, from Linux 5.14
  constexpr int populate_write = 23;
  // Populating for reads is faster where it is enough, since the kernel then maps many pages at a time.
  if (madvise(start, bytes, reads_map_for_writes ? populate_read : populate_write) == 0) return;
  constexpr std::size_t words_per_page = 4096 / sizeof(std::uint32_t);
  auto* words = static_cast<std::uint32_t*>(start);
  for (std::size_t word = 0; word < bytes / sizeof *words; word += words_per_page) {
    __atomic_fetch_add(words + word, 0, __ATOMIC_RELAXED);
  }
}

}  // namespace

int move_out_of_the_way(int fd) noexcept {
  constexpr int high = 200;
  int moved = fcntl(fd, F_DUPFD_CLOEXEC, high);
  if (moved < 0) moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  close(fd);
  return moved;
}

int create_arena_file() noexcept {
  // Growing a file past this limit raises SIGXFSZ, which would kill the program.
  rlimit file_size{};
  if (getrlimit(RLIMIT_FSIZE, &file_size) == 0 && file_size.rlim_cur < sizeof(Arena)) {
    errno = EFBIG;
    return -1;
  }
  const int fd = memfd_create(memfd_name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
  if (fd < 0) return -1;
  struct {
    std::uint32_t gate = 0;
    std::uint32_t version = layout::version;
    std::uint64_t magic = layout::magic;
  } const start;
  // The seals mean that no other process can shrink the file, and so give this one SIGBUS.
  if (ftruncate(fd, sizeof(Arena)) != 0 || pwrite(fd, &start, sizeof start, 0) != sizeof start ||
      fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0) {
    const int error = errno;
    close(fd);
    errno = error;
    return -1;
  }
  return move_out_of_the_way(fd);
}

std::array<Region, 2> usual_regions(Arena& arena) noexcept {
  constexpr std::size_t usual_names = 4096;
  constexpr std::size_t usual_name_bytes = 128;
  return {{{&arena, offsetof(Arena, folds) + usual_names * sizeof(Fold)},
           {arena.name_text.data(), usual_names * usual_name_bytes}}};
}

void fault_in(Arena& arena) noexcept {
  for (const Region region : usual_regions(arena)) fault_in(region);
}

}  // namespace cyclescope::layout
