// SPDX-License-Identifier: MIT
#include "process.hpp"

#include "arena_file.hpp"
#include "ring.hpp"
#include "signpost.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cinttypes>

#if defined(__SANITIZE_THREAD__)
extern "C" void AnnotateBenignRaceSized(const char* file, int line, void* start, std::size_t bytes,
                                        const char* what);
#endif

namespace cyclescope::probe {
namespace {

using layout::Arena;

// Until the probe has connected, the gate looks open, so that the first scope comes here even if it is in a
// static constructor that runs before ours.
std::uint32_t unconnected_gate = 1;
std::uint32_t shut_gate = 0;
std::atomic<bool> connecting{false};
std::atomic<std::uint32_t> own_pid_namespace{0};

// Only a new process can be in a new namespace, so no scope has to make this call.
void learn_pid_namespace() {
  struct stat status {};
  own_pid_namespace = stat("/proc/self/ns/pid", &status) == 0 ? static_cast<std::uint32_t>(status.st_ino) : 0;
}

// What every copy of the probe in this process shares, in private memory just below the arena. Each shared
// library may have its own copy, and calls nest across them only if they all write the same rings.
struct Connection {
  std::uint64_t magic;
  pid_t pid;
  int fd;
  ino_t inode;
  std::uint64_t forked_at;
  // The gate for which the arena was last faulted in. Its memory is given back between recordings.
  std::atomic<std::uint32_t> faulted_in_for;
};

constexpr std::size_t connection_bytes = layout::max_page_bytes;

Connection& connection_of(const Arena& arena) {
  return *reinterpret_cast<Connection*>(reinterpret_cast<char*>(const_cast<Arena*>(&arena)) -
                                        connection_bytes);
}

Arena* connected_arena() {
  std::uint32_t* gate = __atomic_load_n(&cyclescope_gate, __ATOMIC_ACQUIRE);
  return gate == &unconnected_gate || gate == &shut_gate ? nullptr : reinterpret_cast<Arena*>(gate);
}

bool is_our_version(const Arena& arena) {
  return arena.header.magic == layout::magic && arena.header.version == layout::version;
}

// Whether `fd` is still the arena. The program may have closed it, and opened something else under its
// number.
bool is_arena_file(int fd, ino_t inode) {
  struct stat status {};
  return fstat(fd, &status) == 0 && status.st_ino == inode && status.st_size == sizeof(Arena);
}

bool map_over(Arena* place, int fd) {
  if (mmap(place, sizeof(Arena), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd, 0) == MAP_FAILED)
    return false;
  madvise(place, sizeof(Arena), MADV_DONTDUMP);
#if defined(__SANITIZE_THREAD__)
  // Memory passes from one thread to another through the recorder and the kernel, neither of which TSan sees.
  AnnotateBenignRaceSized(__FILE__, __LINE__, place, sizeof(Arena), "cyclescope's shared memory");
#endif
  struct stat status {};
  fstat(fd, &status);
  Connection& connection = connection_of(*place);
  connection.magic = layout::magic;
  connection.pid = getpid();
  connection.fd = fd;
  connection.inode = status.st_ino;
  return true;
}

// Counts a loss in an arena that could not be mapped. Its header alone may fit where the whole does not.
void report_unmapped(int fd) {
  void* start = mmap(nullptr, sizeof(layout::Header), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  if (start == MAP_FAILED) return;
  if (Arena& arena = *static_cast<Arena*>(start); is_our_version(arena))
    count_loss(arena, layout::Loss::unmapped);
  munmap(start, sizeof(layout::Header));
}

// Takes over `fd`. The mapping lasts as long as the process, since other copies of the probe may use it.
Arena* map(int fd) {
  if (fd < 0) return nullptr;
  constexpr std::size_t bytes = connection_bytes + sizeof(Arena) + layout::huge_page_bytes;
  void* place = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (place != MAP_FAILED) {
    const std::size_t padding =
        -(reinterpret_cast<std::uintptr_t>(place) + connection_bytes) % layout::huge_page_bytes;
    char* start = static_cast<char*>(place) + padding;
    auto* arena = reinterpret_cast<Arena*>(start + connection_bytes);
    if (mprotect(start, connection_bytes, PROT_READ | PROT_WRITE) == 0 && map_over(arena, fd) &&
        is_our_version(*arena)) {
      arena->header.takes_freed_blocks.store(1, std::memory_order_relaxed);
      return arena;
    }
    munmap(place, bytes);
  }
  report_unmapped(fd);
  close(fd);
  return nullptr;
}

// Finds an arena that another copy of the probe has mapped, by the Connection just below it. A recorder in
// this process maps its arena too, but with nothing readable below it.
Arena* find_mapped_arena() {
  std::FILE* maps = std::fopen("/proc/self/maps", "re");
  if (maps == nullptr) return nullptr;
  Arena* found = nullptr;
  std::array<char, 512> line{};
  std::uintptr_t readable_until = 0;
  while (found == nullptr && std::fgets(line.data(), line.size(), maps) != nullptr) {
    char* rest = nullptr;
    const std::uintptr_t start = std::strtoull(line.data(), &rest, 16);
    if (*rest != '-') continue;
    const std::uintptr_t end = std::strtoull(rest + 1, &rest, 16);
    if (start == readable_until && end - start == sizeof(Arena) &&
        std::strstr(rest, layout::memfd_name) != nullptr) {
      auto* arena =
          reinterpret_cast<Arena*>(start);  // NOLINT(performance-no-int-to-ptr): the kernel gives text
      if (connection_of(*arena).magic == layout::magic && is_our_version(*arena)) found = arena;
    }
    readable_until = std::strncmp(rest, " rw-p", 5) == 0 ? end : 0;
  }
  std::fclose(maps);
  return found;
}

// Opens another process's descriptor, if that is an arena with the right inode.
template <typename IsItsInode>
int open_arena_of(long pid, int number, IsItsInode is_its_inode) {
  std::array<char, 64> path{};
  std::snprintf(path.data(), path.size(), "/proc/%ld/fd/%d", pid, number);
  struct stat status {};
  if (stat(path.data(), &status) != 0 || !is_its_inode(status.st_ino) || status.st_size != sizeof(Arena))
    return -1;
  const int fd = open(path.data(), O_RDWR | O_CLOEXEC);
  return fd < 0 ? -1 : layout::move_out_of_the_way(fd);
}

// The arena of a recorder that has attached to an ancestor of this process, or -1.
int follow_signpost() {
  rlimit limit{};
  if (getauxval(AT_SECURE) != 0 || getrlimit(layout::Signpost::resource, &limit) != 0) return -1;
  const std::optional<layout::Signpost> signpost = layout::Signpost::in(limit.rlim_cur);
  if (!signpost) return -1;
  const int fd =
      open_arena_of(signpost->pid, signpost->fd, [&](ino_t inode) { return signpost->fits(inode); });
  if (fd < 0) return -1;
  std::uint32_t holder = 0;
  if (pread(fd, &holder, sizeof holder, offsetof(layout::Header, recorder)) == sizeof holder &&
      layout::is_recorder(holder))
    return fd;
  close(fd);
  return -1;
}

// Tries the recorder's own descriptor, which is there even if a parent closed ours, and then the inherited
// one, which works after a change of user or of namespace.
int open_recorders_arena() {
  const char* locator = secure_getenv(layout::locator_variable);
  if (locator == nullptr) return -1;
  char* rest = nullptr;
  const long pid = std::strtol(locator, &rest, 10);
  const int number = *rest == ':' ? static_cast<int>(std::strtol(rest + 1, &rest, 10)) : -1;
  const ino_t inode = *rest == ':' ? std::strtoull(rest + 1, nullptr, 10) : 0;

  if (const int fd = open_arena_of(pid, number, [inode](ino_t found) { return found == inode; }); fd >= 0)
    return fd;
  return is_arena_file(number, inode) ? layout::move_out_of_the_way(dup(number)) : -1;
}

// Sites remember their names' ids, so each id must mean the same name in the new arena.
void copy_names(const Arena& from, int to_fd) {
  const auto copy = [&](const void* field, std::size_t bytes) {
    const auto offset = static_cast<const char*>(field) - reinterpret_cast<const char*>(&from);
    return pwrite(to_fd, field, bytes, offset) == static_cast<ssize_t>(bytes);
  };
  const std::uint32_t names = from.header.names_used.load();
  const std::uint32_t text_bytes = std::min(from.header.name_text_used.load(), layout::name_text_bytes);
  copy(&from.header.takes_freed_blocks, sizeof from.header.takes_freed_blocks);
  if (names == 0) return;
  if (copy(&from.name_text, text_bytes) && copy(&from.name_entries, sizeof from.name_entries)) {
    copy(&from.name_hash, sizeof from.name_hash);
  }
  copy(&from.header.names_used, sizeof names);
  copy(&from.header.name_text_used, sizeof text_bytes);
}

}  // namespace

// A child of a recorded process is recorded with it. Any other child gets an arena of its own, so that
// attaching to one of the two leaves the other alone.
void after_fork_in_child() noexcept {
  const KeepErrno keep_errno;
  forget_thread();
  Arena* arena = connected_arena();
  if (arena == nullptr) return;
  learn_pid_namespace();
  if (connection_of(*arena).pid == getpid()) return;
  Connection& connection = connection_of(*arena);
  connection.pid = getpid();
  connection.forked_at = now(*arena);
  connection.faulted_in_for = 0;  // fork does not copy the page tables of shared memory
  if (layout::has_recorder(arena->header)) return;

  const NoCancellation no_cancellation;
  const int fd = layout::create_arena_file();
  if (fd < 0) return;
  copy_names(*arena, fd);
  if (is_arena_file(connection.fd, connection.inode)) close(connection.fd);
  connection.forked_at = 0;
  if (!map_over(arena, fd)) __atomic_store_n(&cyclescope_gate, &shut_gate, __ATOMIC_RELEASE);
}

static bool may_be_attached_to() {
  const char* setting = std::getenv("CYCLESCOPE_ATTACH");
  return setting == nullptr || std::strcmp(setting, "0") != 0;
}

void connect_to_arena(OtherCopies others) noexcept {
  if (connecting.exchange(true)) return;
  const NoCancellation no_cancellation;
  learn_pid_namespace();
  Arena* arena = others == OtherCopies::none ? nullptr : find_mapped_arena();
  if (arena == nullptr) arena = map(open_recorders_arena());
  if (arena == nullptr && may_be_attached_to()) {
    arena = map(follow_signpost());
    if (arena == nullptr) arena = map(layout::create_arena_file());
  }
  if (const std::uint32_t gate = arena == nullptr ? 0 : arena->header.gate.load(); gate != 0) {
    if (connection_of(*arena).faulted_in_for.exchange(gate) != gate) layout::fault_in(*arena);
  }
#ifndef CYCLESCOPE_CONNECTS_ON_DEMAND  // That library has a handler of its own.
  if (arena != nullptr) pthread_atfork(nullptr, nullptr, after_fork_in_child);
#endif
  __atomic_store_n(&cyclescope_gate, arena == nullptr ? &shut_gate : reinterpret_cast<std::uint32_t*>(arena),
                   __ATOMIC_RELEASE);
}

#ifndef CYCLESCOPE_CONNECTS_ON_DEMAND
// Connecting and faulting in can take a millisecond, so they happen before main.
__attribute__((constructor(101))) static void connect_at_load() { recording_arena(); }
#endif

Arena* recording_arena() noexcept {
  Arena* arena = connected_arena();
  if (arena == nullptr) {
    const KeepErrno keep_errno;
    connect_to_arena(OtherCopies::possible);
    arena = connected_arena();
  }
  const std::uint32_t gate = arena == nullptr ? 0 : arena->header.gate.load(std::memory_order_acquire);
  if (gate == 0) return nullptr;
  std::atomic<std::uint32_t>& faulted_in_for = connection_of(*arena).faulted_in_for;
  if (faulted_in_for.load(std::memory_order_relaxed) != gate) {
    const KeepErrno keep_errno;
    if (arena->header.faulted_in_pid.load(std::memory_order_relaxed) != getpid())
      layout::fault_in_briefly(*arena);
    faulted_in_for.store(gate, std::memory_order_relaxed);
  }
  return arena;
}

std::uint32_t pid_namespace() noexcept { return own_pid_namespace.load(std::memory_order_relaxed); }

bool began_in_this_recording(const Arena& arena, std::uint64_t start) noexcept {
  const std::uint64_t earliest = std::max(arena.header.started, connection_of(arena).forked_at);
  return start >= earliest || now(arena) < earliest;  // The clock may have been set back.
}

void close_gate_if_abandoned(Arena& arena) noexcept {
  std::uint32_t gate = arena.header.gate.load();
  if (!layout::has_recorder(arena.header)) arena.header.gate.compare_exchange_strong(gate, 0);
}

}  // namespace cyclescope::probe

std::uint32_t* cyclescope_gate = &cyclescope::probe::unconnected_gate;
