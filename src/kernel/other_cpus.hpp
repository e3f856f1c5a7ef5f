// Notices when a target has run on a CPU that has no ring, as after it has widened its affinity. The records
// cannot show that: a thread that leaves for such a CPU seems to be blocked.
#pragma once

#include "kernel/inherited_rings.hpp"

namespace cs::kernel {

class OtherCpus {
 public:
  // Whether the machine has any CPU that the rings lack.
  static bool exist(const InheritedRings& rings);

  // `rings` outlives this. Throws Unavailable.
  OtherCpus(const Target& target, InheritedRings& rings, Nanos check_every_ns);

  // If the target has run elsewhere since the last check, this opens rings there, and says where and when.
  // `processes` are some of the target's, which /proc may no longer show to be.
  struct Found {
    Reach reach;
    TimeRange during;  // on CLOCK_MONOTONIC_RAW
  };
  std::optional<Found> check(const std::set<pid_t>& processes);
  // Until then it does not check, since that interrupts the target's running threads.
  [[nodiscard]] Nanos next_check_ns() const { return next_check_ns_; }

 private:
  [[nodiscard]] bool has_run_elsewhere() const;
  Reach widen(const std::set<pid_t>& processes);
  void start_afresh();

  Target target_;
  InheritedRings& rings_;
  Nanos check_every_ns_;
  std::vector<FileDescriptor> anywhere_;  // for each of the first threads, an event that runs on any CPU
  Nanos known_elsewhere_ns_ = 0;
  Nanos started_ns_;
  Nanos checked_ns_;
  Nanos next_check_ns_ = 0;
  bool has_widened_ = false;
  bool has_opened_anew_ = false;
};

}  // namespace cs::kernel
