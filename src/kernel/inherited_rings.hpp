// One perf event on all of a target's threads, those to come included, with a ring for each CPU.
#pragma once

#include "base/file_descriptor.hpp"
#include "kernel/perf_ring.hpp"
#include "kernel/target.hpp"

namespace cs::kernel {

class InheritedRings {
 public:
  // When `fd` turns readable. Each time that it would costs the program an interrupt, even if nobody waits.
  enum class Wake : std::uint8_t { at_each_record, at_a_quarter, when_full };

  struct Wanted {
    perf_event_attr attributes;
    PerfRing::Samples samples;
    Wake wake = Wake::when_full;
    // A power of two. The rings are smaller if locked memory runs out, or there are very many CPUs.
    std::size_t ring_bytes = 0;
  };

  // The kernel is left out of the event if it has to be. Throws Unavailable.
  InheritedRings(const Target& target, Wanted wanted);

  [[nodiscard]] std::span<PerfRing> rings() { return rings_; }
  [[nodiscard]] bool includes_kernel() const { return wanted_.attributes.exclude_kernel == 0; }
  // Appends the records of all the rings up to `clock_ns`, in order of time.
  void read_until(Nanos clock_ns, std::vector<PerfRecord>& records);

  void set_enabled(bool enabled) const;

  // It stays readable until it is reset.
  [[nodiscard]] int fd() const { return ready_.get(); }
  void reset_fd() const;

 private:
  void open(const Target& target, std::size_t ring_bytes);

  Wanted wanted_;
  FileDescriptor ready_;
  std::vector<FileDescriptor> events_;
  std::vector<PerfRing> rings_;
};

// Opens an event, without the kernel if it has to be. Returns nothing if the thread has gone, and throws
// Unavailable for any other failure.
FileDescriptor open_as_allowed(perf_event_attr& attributes, pid_t tid, int cpu);

}  // namespace cs::kernel
