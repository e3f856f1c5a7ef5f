// SPDX-License-Identifier: MIT
#include "arena_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

namespace cyclescope::layout {

void fault_in(Region region) noexcept {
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

std::array<Region, 6> usual_regions(Arena& arena) noexcept {
  constexpr std::size_t usual_names = 4096;
  constexpr std::size_t usual_name_bytes = 128;
  const Region huge = huge_region(arena);
  char* const after_huge = static_cast<char*>(huge.start) + huge.bytes;
  return {{{&arena, sizeof(Header)},
           {after_huge,
            static_cast<std::size_t>(reinterpret_cast<char*>(&arena.name_entries[usual_names]) - after_huge)},
           {arena.name_text.data(), max_page_bytes},
           huge,
           {&arena.name_text[max_page_bytes], usual_names * usual_name_bytes - max_page_bytes},
           {arena.folds.data(), usual_names * sizeof(Fold)}}};
}

Region reserve_region(Arena& arena) noexcept {
  char* const start = reinterpret_cast<char*>(arena.pool.data());
  return {start, static_cast<std::size_t>(static_cast<char*>(huge_region(arena).start) - start)};
}

Region huge_region(Arena& arena) noexcept {
  constexpr std::size_t blocks =
      offsetof(Arena, pool) + sizeof(std::uint64_t) * block_words * first_usual_block;
  constexpr std::size_t from = blocks / huge_page_bytes * huge_page_bytes;
  constexpr std::size_t to = offsetof(Arena, name_entries) / huge_page_bytes * huge_page_bytes;
  return {reinterpret_cast<char*>(&arena) + from, to - from};
}

void fault_in(Arena& arena) noexcept {
  for (const Region region : usual_regions(arena)) fault_in(region);
}

// Each step is as large as all before it in its region, so the last takes no longer than they did.
void fault_in_briefly(Arena& arena) noexcept {
  constexpr std::uint64_t last_step_within_ns = 70'000;
  constexpr std::size_t first_step_bytes = 256U << 10U;
  const std::uint64_t started_ns = detail::monotonic_ns();
  for (const auto [start, bytes] : usual_regions(arena)) {
    for (std::size_t done = 0; done < bytes;) {
      if (detail::monotonic_ns() - started_ns > last_step_within_ns) return;
      const std::size_t step = std::min(std::max(done, first_step_bytes), bytes - done);
      fault_in({static_cast<char*>(start) + done, step});
      done += step;
    }
  }
}

}  // namespace cyclescope::layout
