// The recorder's hold on a probe's shared memory.
#pragma once

#include "base/file_descriptor.hpp"
#include "probe/core/layout.hpp"
#include "probe/core/signpost.hpp"
#include "record/arena/lifeline.hpp"

#include <bitset>
#include <filesystem>
#include <memory>
#include <optional>

namespace cs::record {

namespace layout = cyclescope::layout;

// The program has written over the shared memory.
struct Garbage : std::exception {};

// Returns the path in /proc of a process's arena, if it links the probe and we may look at its descriptors.
std::optional<std::filesystem::path> find_arena(pid_t pid);

// Whether the process has mapped the arena with this inode, which it may have with no descriptor of it.
bool maps_arena(pid_t pid, ino_t inode);

class SharedArena {
 public:
  // Huge pages let a forked child map all that it needs in microseconds, but take milliseconds to make.
  enum class Pages : std::uint8_t { huge, small };

  // Makes a new arena, for processes that are yet to start. Throws Error.
  static std::unique_ptr<SharedArena> create();
  // Opens a running process's arena. Throws Error if another recorder has it, or if it is from another
  // version of the probe.
  static std::unique_ptr<SharedArena> attach(const std::filesystem::path& path, pid_t pid,
                                             Pages pages = Pages::huge);

  SharedArena(FileDescriptor shared, FileDescriptor locked, Pages pages);
  // Shuts the gate, and gives back the memory of the rings.
  ~SharedArena();
  SharedArena(const SharedArena&) = delete;
  SharedArena& operator=(const SharedArena&) = delete;

  [[nodiscard]] layout::Arena& memory() const { return *memory_; }
  [[nodiscard]] ino_t inode() const { return inode_; }

  // A launched command finds the arena by this descriptor and this environment variable.
  [[nodiscard]] int inherited_fd() const { return shared_.get(); }
  [[nodiscard]] std::string locator_setting() const;
  // Where the children of an attached process can open it.
  [[nodiscard]] const layout::Signpost& signpost() const { return signpost_; }

  // Starts a new generation: every block is free, and every thread starts its ring again.
  void open_gate(cyclescope::detail::Clock clock);
  void shut_gate();
  [[nodiscard]] std::uint32_t gate() const { return gate_; }

  // Throws Garbage unless the header is as we left it.
  void check_header() const;

  // A block is claimed while a ring is being read from it. `claim` throws Garbage if the block is claimed
  // already.
  void claim(std::uint32_t block);
  void release(std::uint32_t block);
  // Whether any since this was last asked was of the reserve, and cost the program page faults.
  bool has_released_fresh_block();

 private:
  void enqueue(std::uint32_t block);

  FileDescriptor shared_;
  // Probes inherit `shared_`, so the lock that keeps a second recorder away needs a descriptor of its own.
  FileDescriptor locked_;
  ino_t inode_ = 0;
  layout::Signpost signpost_;
  layout::Arena* memory_ = nullptr;
  std::optional<Lifeline> lifeline_;
  std::uint32_t gate_ = 0;
  cyclescope::detail::Clock clock_{};
  std::uint64_t started_ = 0;
  std::uint32_t free_tail_ = 0;
  std::uint32_t reserve_blocks_read_ = 0;
  std::uint32_t fresh_blocks_told_ = 0;
  std::bitset<layout::block_count> claimed_;
};

}  // namespace cs::record
