// The kernel's own account of a target's threads: each context switch and page fault. It needs no root.
#pragma once

#include "counters/kernel_ring.hpp"
#include "model/file_descriptor.hpp"

#include <mutex>
#include <unordered_map>

namespace cs::counters {

// Any thread may use it.
class KernelRecords {
 public:
  enum class Keep : std::uint8_t { counts_only, records };

  // Throws Unavailable.
  KernelRecords(const Target& target, Keep keep);
  ~KernelRecords();
  KernelRecords(const KernelRecords&) = delete;
  KernelRecords& operator=(const KernelRecords&) = delete;

  // Empties the kernel's rings. The records are in order of time, but a loss may reach past those that
  // follow it.
  std::vector<KernelRecord> take();
  // It turns readable each time that a quarter of a ring has been written, and stays so until `note_waking`.
  [[nodiscard]] int filling_fd() const { return filling_.get(); }
  void note_waking() const;

  // Sources that count these records. They do not outlive this.
  std::unique_ptr<Source> count_switches();
  std::unique_ptr<Source> count_migrations();

 private:
  class Tally;

  void open_rings(const Target& target, std::size_t ring_bytes);
  // Returns the time that it has read up to.
  Nanos collect();

  Keep keep_;
  FileDescriptor filling_;

  std::mutex mutex_;
  std::vector<KernelRing> rings_;
  std::vector<FileDescriptor> events_;
  std::vector<KernelRecord> kept_;
  std::unordered_map<pid_t, int> last_cpu_;
  std::vector<Tally*> tallies_;
};

}  // namespace cs::counters
