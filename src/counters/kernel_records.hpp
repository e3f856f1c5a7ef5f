// The kernel's own account of a target's threads: each context switch and page fault. It needs no root.
#pragma once

#include "counters/source.hpp"
#include "model/file_descriptor.hpp"

#include <array>
#include <mutex>
#include <unordered_map>

namespace cs::counters {

struct KernelRecord {
  enum class Kind : std::uint8_t {
    switched_in,
    preempted,
    blocked,
    page_fault,
    started,
    exited,
    renamed,
    lost
  };

  Kind kind = Kind::lost;
  int cpu = 0;
  pid_t pid = 0;
  pid_t tid = 0;
  Nanos clock_ns = 0;         // CLOCK_MONOTONIC_RAW
  std::int64_t count = 0;     // of lost records
  Nanos since_ns = 0;         // of a loss, when it may have begun
  std::uint64_t address = 0;  // of a page fault
  pid_t parent_tid = 0;       // of a thread that started
  std::array<char, 16> name{};
};

// There is no locked memory left.
struct RingRefused : Unavailable {
  using Unavailable::Unavailable;
};

// Any thread may use it.
class KernelRecords {
 public:
  enum class Keep : std::uint8_t { counts_only, records };

  // Throws Unavailable.
  KernelRecords(const Target& target, Keep keep);
  ~KernelRecords();
  KernelRecords(const KernelRecords&) = delete;
  KernelRecords& operator=(const KernelRecords&) = delete;

  // Empties the kernel's rings. The records are in order of time.
  std::vector<KernelRecord> take();
  // It turns readable each time that a quarter of a ring has been written, and stays so until `note_waking`.
  [[nodiscard]] int filling_fd() const { return filling_.get(); }
  void note_waking() const;

  // Sources that count these records. They do not outlive this.
  std::unique_ptr<Source> count_switches();
  std::unique_ptr<Source> count_migrations();

 private:
  class Ring;
  class Tally;

  void open_rings(const Target& target, std::size_t ring_bytes);
  void collect();

  Keep keep_;
  FileDescriptor filling_;

  std::mutex mutex_;
  std::vector<Ring> rings_;
  std::vector<FileDescriptor> events_;
  std::vector<KernelRecord> kept_;
  std::unordered_map<pid_t, int> last_cpu_;
  std::vector<Tally*> tallies_;
};

}  // namespace cs::counters
