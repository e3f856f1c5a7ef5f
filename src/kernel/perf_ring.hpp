// One CPU's ring of the kernel's records, and the losses when it is full.
#pragma once

#include "base/time.hpp"
#include "kernel/mappings.hpp"
#include "kernel/unavailable.hpp"

#include <linux/perf_event.h>
#include <sys/types.h>

#include <array>
#include <memory>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

namespace cs::kernel {

struct PerfRecord {
  enum class Kind : std::uint8_t {
    switched_in,
    preempted,
    blocked,
    page_fault,
    sample,  // a perf sample of any event other than page faults
    started,
    exited,
    renamed,
    mapped,     // the process has mapped code
    lost,       // records were lost from `since_ns` to `clock_ns`
    lost_count  // this CPU's latest loss took `count` more records
  };

  Kind kind = Kind::lost;
  int cpu = 0;
  pid_t pid = 0;
  pid_t tid = 0;
  Nanos clock_ns = 0;         // CLOCK_MONOTONIC_RAW
  std::int64_t count = 0;     // how many records were lost
  Nanos since_ns = 0;         // the earliest time at which a loss may have begun
  std::uint64_t address = 0;  // where a page fault happened
  pid_t parent_tid = 0;       // the parent of a thread that started
  pid_t parent_pid = 0;
  std::array<char, 16> name{};
  bool executed = false;    // it was renamed because it ran exec
  bool detached = false;    // it did not exit: the kernel took the events off it as it ran exec
  bool migrated = false;    // the thread that was switched in last ran on another CPU
  std::uint16_t event = 0;  // for a perf sample, the number that its event was added with
  // A perf sample's fields after the address, such as registers and a stack, or those of a mapping.
  std::vector<char> fields;

  [[nodiscard]] bool counts_lost() const { return kind == Kind::lost || kind == Kind::lost_count; }
  // For a record of the kind `mapped`.
  [[nodiscard]] Mapping mapping() const;
  static bool is_earlier(const PerfRecord& a, const PerfRecord& b) { return a.clock_ns < b.clock_ns; }
};

// A ring cannot be mapped, because there is no locked memory left.
struct RingRefused : Unavailable {
  using Unavailable::Unavailable;
};

class PerfRing {
 public:
  // Sets the fields that all events of a ring share. An event may then ask for any that come after the
  // address.
  static void ask_for_fields(perf_event_attr& attributes);

  // Which kind of record an event's perf samples become.
  struct Samples {
    PerfRecord::Kind kind = PerfRecord::Kind::sample;
    std::uint16_t event = 0;
    std::size_t most_field_bytes = 0;
  };
  static const Samples page_faults;

  // `data_bytes` is a power of two, and at least a page. Throws RingRefused.
  PerfRing(int fd, int cpu, std::size_t data_bytes);

  [[nodiscard]] int fd() const { return fd_; }

  // Has to be called for each event that writes to this ring, the first one included. Throws Unavailable.
  void add_event(int fd, Samples samples);

  // Appends the ring's records up to `clock_ns`. Later ones stay in the ring, since another CPU may still add
  // records that come before them. If the ring was full, the last record appended is the loss.
  void read_until(Nanos clock_ns, std::vector<PerfRecord>& records);
  // Empties the ring without reading it.
  void discard();
  // While it is paused, the kernel drops its records. Returns false if the kernel cannot do that.
  [[nodiscard]] bool set_paused(bool paused) const;

 private:
  struct Unmap {
    std::size_t bytes;
    void operator()(perf_event_mmap_page* page) const;
  };

  [[nodiscard]] std::optional<PerfRecord> parse(const perf_event_header& header,
                                                std::span<const char> body) const;
  [[nodiscard]] PerfRecord parse_sample(std::span<const char> body) const;
  void keep(PerfRecord record, std::uint64_t position, std::vector<PerfRecord>& records);
  bool give_back(std::uint64_t tail);
  void copy_out(std::uint64_t position, void* to, std::size_t size) const;

  int fd_;
  int cpu_;
  std::size_t data_bytes_;
  std::unique_ptr<perf_event_mmap_page, Unmap> page_;
  std::unordered_map<std::uint64_t, Samples> events_;  // by the id that the kernel gave each event
  std::size_t most_field_bytes_ = 0;
  std::vector<char> body_;
  Nanos latest_ns_ = 0;
  std::uint64_t told_until_ = 0;  // the position in the ring up to which we have reported losses
  std::int64_t told_count_ = 0;   // lost records that we have reported, and the kernel has not yet
};

inline constexpr PerfRing::Samples PerfRing::page_faults{PerfRecord::Kind::page_fault};

}  // namespace cs::kernel
