// What the watcher knows of one process: its code, its descriptors, and the ids that it calls its threads by.
#pragma once

#include "base/time.hpp"
#include "kernel/descriptors.hpp"
#include "symbols/unwinder.hpp"

#include <map>

namespace cs::record {

class WatchedProcess {
 public:
  // Its mappings are read from /proc when they are first needed.
  WatchedProcess(symbols::Modules& modules, pid_t pid) : space_(modules, pid), descriptors(pid) {}
  WatchedProcess(const WatchedProcess& parent, pid_t child)
      : space_(parent.space_.forked(child)), is_stale_(parent.is_stale_), descriptors(child) {}

  // With the kernel's records, these keep the mappings up to date.
  void note_exec();
  void note_mapping(const kernel::Mapping& mapping) {
    space_.add(mapping);
    last_read_.clear();
  }
  void forget_mappings() { is_stale_ = true; }
  // Without them, the mappings are read again now and then, the more seldom the longer that takes.
  void doubt_mappings(Nanos now_ns) { is_stale_ |= now_ns >= read_again_at_ns_; }

  // `tid` is a thread of the process.
  symbols::AddressSpace& space(pid_t tid, Nanos now_ns);

 private:
  symbols::AddressSpace space_;
  std::vector<kernel::Mapping> last_read_;
  bool is_stale_ = true;
  Nanos read_again_at_ns_ = 0;

 public:
  kernel::Descriptors descriptors;
  std::size_t threads = 0;
  // Whether its locks hold other thread ids than ours, since it is in another PID namespace.
  std::optional<bool> has_own_ids;
};

// The memory of a live thread, which is fetched a page at a time as it is read.
class LiveMemory final : public symbols::Memory {
 public:
  explicit LiveMemory(pid_t tid) : tid_(tid) {}

  bool read(std::uint64_t address, std::span<std::byte> into) override;
  template <typename Value>
  std::optional<Value> value_at(std::uint64_t address) {
    Value value{};
    return read(address, std::as_writable_bytes(std::span(&value, 1))) ? std::optional(value) : std::nullopt;
  }

 private:
  static constexpr std::size_t page_bytes = 4096;

  pid_t tid_;
  std::map<std::uint64_t, std::array<std::byte, page_bytes>> pages_;
};

}  // namespace cs::record
