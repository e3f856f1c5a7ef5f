// One perf event on all of a target's threads, those to come included, with a ring for each CPU that they
// may run on.
#pragma once

#include "base/file_descriptor.hpp"
#include "kernel/perf_ring.hpp"
#include "kernel/reach.hpp"

namespace cs::kernel {

class InheritedRings {
 public:
  // When `fd` turns readable. Each time that it would costs the program an interrupt, even if nobody waits.
  enum class Wake : std::uint8_t { at_each_record, at_a_quarter, when_full };

  struct Wanted {
    perf_event_attr attributes;
    PerfRing::Samples samples;
    Wake wake = Wake::when_full;
    // A power of two. The rings are smaller if locked memory runs out. With many CPUs, they are 512 KiB at
    // most.
    std::size_t ring_bytes = 0;
  };

  // The kernel is left out of the event if it has to be. Throws Unavailable.
  InheritedRings(const Target& target, Wanted wanted);

  // Adds rings for the CPUs that have none, as far as the kernel allows.
  void extend_to(const Reach& reach);
  [[nodiscard]] bool has_cpus(std::span<const int> cpus) const;
  // How long the threads have run on the CPUs that have rings. It interrupts those that are running.
  [[nodiscard]] Nanos running_ns() const;

  [[nodiscard]] std::span<PerfRing> rings() { return rings_; }
  [[nodiscard]] std::size_t ring_bytes() const { return wanted_.ring_bytes; }
  [[nodiscard]] bool includes_kernel() const { return wanted_.attributes.exclude_kernel == 0; }
  // Appends the records of all the rings up to `clock_ns`, in order of time.
  void read_until(Nanos clock_ns, std::vector<PerfRecord>& records);

  void set_enabled(bool enabled);

  // It stays readable until it is reset.
  [[nodiscard]] int fd() const { return ready_.get(); }
  void reset_fd() const;

 private:
  void open(pid_t tid, int cpu);
  void close_all();

  Wanted wanted_;
  FileDescriptor ready_;
  std::vector<FileDescriptor> events_;
  std::vector<PerfRing> rings_;
  std::map<int, std::size_t> ring_of_cpu_;
  bool is_enabled_ = true;
};

// Opens an event, without the kernel if it has to be. Returns nothing if the thread has gone, and throws
// Unavailable for any other failure.
FileDescriptor open_as_allowed(perf_event_attr& attributes, pid_t tid, int cpu);

// The sum of the times for which these events have run.
Nanos running_ns_of(std::span<const FileDescriptor> events);

}  // namespace cs::kernel
