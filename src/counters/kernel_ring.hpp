// One CPU's ring of the kernel's records, and the losses when it is full.
#pragma once

#include "counters/source.hpp"

#include <linux/perf_event.h>

#include <array>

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
    lost,       // from `since_ns` to `clock_ns`
    lost_count  // how many more records this CPU's latest loss took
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

  [[nodiscard]] bool counts_lost() const { return kind == Kind::lost || kind == Kind::lost_count; }
};

// There is no locked memory left.
struct RingRefused : Unavailable {
  using Unavailable::Unavailable;
};

class KernelRing {
 public:
  // What the ring's events must put in their records.
  static void ask_for_fields(perf_event_attr& attributes);

  // `data_bytes` is a power of two, and at least a page. Throws RingRefused.
  KernelRing(int fd, int cpu, std::size_t data_bytes);

  [[nodiscard]] int fd() const { return fd_; }

  // Later records stay, since another CPU may still add earlier ones. A loss is told at once.
  void read_until(Nanos clock_ns, std::vector<KernelRecord>& records);

 private:
  struct Unmap {
    std::size_t bytes;
    void operator()(perf_event_mmap_page* page) const;
  };

  void keep(KernelRecord record, std::uint64_t position, std::vector<KernelRecord>& records);
  bool give_back(std::uint64_t tail);
  void copy_out(std::uint64_t position, void* to, std::size_t size) const;

  int fd_;
  int cpu_;
  std::size_t data_bytes_;
  std::unique_ptr<perf_event_mmap_page, Unmap> page_;
  Nanos latest_ns_ = 0;
  std::uint64_t told_until_ = 0;  // the position up to which losses have been told
  std::int64_t told_count_ = 0;   // counted by us, and not by the kernel yet
};

}  // namespace cs::counters
