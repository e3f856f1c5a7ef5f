#include "record/arena/shared_arena.hpp"

#include "base/error.hpp"
#include "kernel/proc_file.hpp"
#include "kernel/thread_files.hpp"
#include "probe/core/arena_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include <fstream>
#include <random>

namespace cs::record {
namespace {

// Takes the lock that keeps a second recorder away. It is released when its holder ends, however that
// happens.
bool lock(const FileDescriptor& fd) {
  struct flock whole {};
  whole.l_type = F_WRLCK;
  return fcntl(fd.get(), F_OFD_SETLK, &whole) == 0;
}

// The addresses at which a process has mapped an arena.
std::vector<std::uintptr_t> places_of_arena(pid_t pid, ino_t inode) {
  const std::string wanted = fmt::format(" {} ", inode);
  std::ifstream maps(fmt::format("/proc/{}/maps", pid));
  std::vector<std::uintptr_t> places;
  for (std::string line; std::getline(maps, line);) {
    if (line.find(layout::memfd_name) != std::string::npos && line.find(wanted) != std::string::npos)
      places.push_back(std::strtoull(line.c_str(), nullptr, 16));
  }
  return places;
}

// Faults in the arena for another process by reading its memory, so that the recorder pays for the faults.
// That takes the right to trace the process.
bool fault_in_for(pid_t pid, ino_t inode, layout::Arena& ours) {
  if (!layout::reads_map_for_writes) return false;
  const std::vector<std::uintptr_t> places = places_of_arena(pid, inode);
  const auto usual = layout::usual_regions(ours);
  std::vector<layout::Region> regions(usual.begin(), usual.end());
  // The first release's probe goes through every block in turn.
  if (ours.header.takes_freed_blocks == 0) regions.push_back(layout::reserve_region(ours));
  std::vector<char> bytes(256U << 10U);
  for (const std::uintptr_t theirs : places) {
    for (const auto [start, size] : regions) {
      const std::uintptr_t first =
          theirs + reinterpret_cast<std::uintptr_t>(start) - reinterpret_cast<std::uintptr_t>(&ours);
      for (std::size_t done = 0; done < size; done += bytes.size()) {
        const iovec to{bytes.data(), std::min(bytes.size(), size - done)};
        // NOLINTNEXTLINE(performance-no-int-to-ptr): it is an address in the other process
        const iovec from{reinterpret_cast<void*>(first + done), to.iov_len};
        if (process_vm_readv(pid, &to, 1, &from, 1, 0) != static_cast<ssize_t>(to.iov_len)) return false;
      }
    }
  }
  return !places.empty();
}

// The kernel wants one page in each huge page that it is to make. Where it makes none, small ones serve.
void use_huge_pages(layout::Region region) {
  constexpr int collapse = 25;  // MADV_COLLAPSE, from Linux 6.1
  for (std::size_t offset = 0; offset < region.bytes; offset += layout::huge_page_bytes)
    layout::fault_in({static_cast<char*>(region.start) + offset, sizeof(std::uint32_t)});
  madvise(region.start, region.bytes, collapse);
}

}  // namespace

std::optional<std::filesystem::path> find_arena(pid_t pid) {
  const std::filesystem::path folder = fmt::format("/proc/{}/fd", pid);
  const std::string wanted = fmt::format("/memfd:{} ", layout::memfd_name);
  for (const int fd : kernel::numbered_entries(folder)) {
    std::error_code ignored;
    const std::filesystem::path path = folder / std::to_string(fd);
    if (std::filesystem::read_symlink(path, ignored).string().starts_with(wanted)) return path;
  }
  return std::nullopt;
}

bool maps_arena(pid_t pid, ino_t inode) { return !places_of_arena(pid, inode).empty(); }

std::unique_ptr<SharedArena> SharedArena::create() {
  FileDescriptor shared(layout::create_arena_file());
  FileDescriptor locked(
      shared ? open(fmt::format("/proc/self/fd/{}", shared.get()).c_str(), O_RDWR | O_CLOEXEC) : -1);
  if (!shared && errno == EFBIG)
    throw Error("'ulimit -f' is too low for the probe's shared memory, which needs {} kB",
                sizeof(layout::Arena) / 1024);
  if (!locked || !lock(locked))
    throw Error("cannot make shared memory for the probe: {}", describe_errno(errno));
  return std::make_unique<SharedArena>(std::move(shared), std::move(locked), Pages::huge);
}

std::unique_ptr<SharedArena> SharedArena::attach(const std::filesystem::path& path, pid_t pid, Pages pages) {
  FileDescriptor locked(open(path.c_str(), O_RDWR | O_CLOEXEC));
  if (!locked) throw Error("cannot open the probe of process {}: {}", pid, describe_errno(errno));
  struct stat status {};
  std::array<std::uint32_t, 2> gate_and_version{};
  // Without the seal, the program could shrink the file and so give us SIGBUS.
  if (fstat(locked.get(), &status) != 0 || status.st_size != sizeof(layout::Arena) ||
      (static_cast<unsigned>(std::max(0, fcntl(locked.get(), F_GET_SEALS))) & F_SEAL_SHRINK) == 0 ||
      pread(locked.get(), gate_and_version.data(), sizeof gate_and_version, 0) < 0 ||
      gate_and_version[1] != layout::version) {
    throw Error("process {} links a probe with layout version {}, and this cyclescope reads version {}", pid,
                gate_and_version[1], layout::version);
  }
  if (!lock(locked)) throw Error("process {} is already being recorded; stop that recording first", pid);
  auto arena = std::make_unique<SharedArena>(FileDescriptor(), std::move(locked), pages);
  // The process's own descriptor serves its children even if we are another user, or outside their container.
  const pid_t own_pid = kernel::ThreadFiles(pid, pid).own_tid();
  arena->signpost_ = {own_pid, std::stoi(path.filename()), status.st_ino};
  arena->memory_->header.faulted_in_pid = fault_in_for(pid, status.st_ino, *arena->memory_) ? own_pid : 0;
  return arena;
}

SharedArena::SharedArena(FileDescriptor shared, FileDescriptor locked, Pages pages)
    : shared_(std::move(shared)), locked_(std::move(locked)) {
  struct stat status {};
  void* memory = mmap(nullptr, sizeof(layout::Arena) + layout::huge_page_bytes, PROT_NONE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED || fstat(locked_.get(), &status) != 0)
    throw Error("cannot map the probe's memory: {}", describe_errno(errno));
  inode_ = status.st_ino;
  signpost_ = {getpid(), shared_.get(), inode_};
  auto* const start = static_cast<char*>(memory);
  const std::size_t padding = -reinterpret_cast<std::uintptr_t>(start) % layout::huge_page_bytes;
  munmap(start, padding);
  munmap(start + padding + sizeof(layout::Arena), layout::huge_page_bytes - padding);
  if (mmap(start + padding, sizeof(layout::Arena), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
           locked_.get(), 0) == MAP_FAILED) {
    const int error = errno;
    munmap(start + padding, sizeof(layout::Arena));
    throw Error("cannot map the probe's memory: {}", describe_errno(error));
  }
  memory_ = reinterpret_cast<layout::Arena*>(start + padding);
  // A child of ours must not keep the lock alive through the mapping.
  madvise(memory_, sizeof(layout::Arena), MADV_DONTFORK);
  if (pages == Pages::huge) use_huge_pages(layout::huge_region(*memory_));
  layout::fault_in(*memory_);
}

SharedArena::~SharedArena() {
  shut_gate();
  memory_->header.faulted_in_pid = 0;
  lifeline_.reset();
  madvise(memory_->pool.data(), sizeof memory_->pool, MADV_REMOVE);
  munmap(memory_, sizeof(layout::Arena));
}

std::string SharedArena::locator_setting() const {
  return fmt::format("{}={}:{}:{}", layout::locator_variable, getpid(), shared_.get(), inode_);
}

void SharedArena::open_gate(cyclescope::detail::Clock clock) {
  layout::Header& header = memory_->header;
  header.version = layout::version;
  header.magic = layout::magic;
  header.clock = clock_ = clock;
  header.started = started_ = cyclescope::detail::read(clock);
  if (!lifeline_) lifeline_.emplace(header.recorder);
  header.recorder = lifeline_->holder();
  header.free_head = free_tail_ = header.free_tail;
  for (std::atomic<std::uint64_t>& bits : header.freed_blocks) bits = 0;
  claimed_.reset();
  // A thread that was preempted before the gate shut has one more write to make, so its block is used last.
  std::bitset<layout::block_count> pointed_at;
  for (const layout::Slot& slot : memory_->slots)
    pointed_at[__atomic_load_n(&slot.writer.position, __ATOMIC_RELAXED) % layout::pool_words /
               layout::block_words] = true;
  for (const bool last : {false, true}) {
    for (std::uint32_t index = 0; index < layout::block_count; ++index) {
      const std::uint32_t block = (layout::first_usual_block + index) % layout::block_count;
      if (pointed_at[block] == last) enqueue(block);
    }
  }
  std::random_device random;
  do {
    gate_ = random();
  } while (gate_ == 0 || gate_ == CYCLESCOPE_WRITER_BUSY_ || gate_ == layout::writer_slow);
  header.tolerant_gate = gate_;
  header.gate.store(gate_, std::memory_order_release);
}

void SharedArena::shut_gate() { memory_->header.gate = 0; }

void SharedArena::check_header() const {
  const layout::Header& header = memory_->header;
  if (header.gate != gate_ || header.tolerant_gate != gate_ || header.magic != layout::magic ||
      header.version != layout::version || header.recorder != lifeline_.value().holder() ||
      header.clock != clock_ || header.started != started_ || header.free_tail != free_tail_ ||
      free_tail_ - header.free_head > layout::block_count || header.slots_used > layout::slot_count ||
      header.names_used > layout::name_count || header.name_text_used > layout::name_text_bytes) {
    throw Garbage();
  }
}

void SharedArena::claim(std::uint32_t block) {
  if (block >= layout::block_count || claimed_[block]) throw Garbage();
  claimed_[block] = true;
}

void SharedArena::release(std::uint32_t block) {
  claimed_[block] = false;
  layout::Header& header = memory_->header;
  const bool is_usual = block >= layout::first_usual_block;
  if (is_usual && header.takes_freed_blocks.load(std::memory_order_relaxed) != 0) {
    const std::uint32_t bit = block - layout::first_usual_block;
    header.freed_blocks.at(bit / 64).fetch_or(std::uint64_t{1} << bit % 64, std::memory_order_release);
    return;
  }
  enqueue(block);
  // We read each block of the reserve once, so we need not keep it mapped. The program's mapping stays.
  constexpr std::uint32_t most_mapped = 64;
  if (!is_usual && ++reserve_blocks_read_ % most_mapped == 0) {
    const layout::Region reserve = layout::reserve_region(*memory_);
    madvise(reserve.start, reserve.bytes, MADV_DONTNEED);
  }
}

bool SharedArena::has_released_fresh_block() {
  const std::uint32_t fresh = std::min(reserve_blocks_read_, layout::first_usual_block);
  return std::exchange(fresh_blocks_told_, fresh) != fresh &&
         memory_->header.takes_freed_blocks.load(std::memory_order_relaxed) != 0;
}

void SharedArena::enqueue(std::uint32_t block) {
  memory_->header.free_blocks.at(free_tail_ % layout::block_count).store(block, std::memory_order_relaxed);
  memory_->header.free_tail.store(++free_tail_, std::memory_order_release);
}

}  // namespace cs::record
