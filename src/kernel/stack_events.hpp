// Perf events that copy a running thread's registers and stack at regular intervals of its time on a CPU.
#pragma once

#include "kernel/inherited_rings.hpp"

namespace cs::kernel {

// The fields of one such perf sample. It is valid for as long as the record is.
struct StackCopy {
  static constexpr std::size_t max_bytes = 16 << 10;

  // Returns nothing for a 32-bit program, and for a thread that has no user space any more.
  static std::optional<StackCopy> in(const PerfRecord& sample, std::uint64_t register_mask);

  std::vector<std::uint64_t> registers;
  std::span<const char> stack;  // from the stack pointer up
};

// The event for all of a target's threads, all the time. Throws Unavailable.
InheritedRings sample_all_threads(const Target& target, Nanos period_ns, std::uint64_t register_mask);

struct ThreadGone : Unavailable {
  using Unavailable::Unavailable;
};

// The event for one thread, which is turned on and off.
class StackEvent {
 public:
  // It starts off. Throws ThreadGone, RingRefused or any other Unavailable.
  StackEvent(pid_t tid, std::uint64_t register_mask);

  // The first sample comes a whole period from now. The event turns itself off when it has filled its ring,
  // so nothing is lost, and a reader that has stopped does not leave the thread to be interrupted for ever.
  void start(Nanos period_ns);
  void stop() const;
  // Returns false if it has turned itself off.
  bool read_until(Nanos clock_ns, std::vector<PerfRecord>& records);
  // Lets it take as many samples again as have been read. It must be on.
  void renew();

  [[nodiscard]] bool includes_kernel() const { return includes_kernel_; }

 private:
  FileDescriptor event_;
  std::optional<PerfRing> ring_;
  bool includes_kernel_ = false;
  std::size_t capacity_ = 0;  // in samples
  std::size_t allowed_ = 0;   // the samples that it may take, or has taken and we have not read
};

}  // namespace cs::kernel
