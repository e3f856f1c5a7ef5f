// What the hypervisor and other processes take of the machine's CPUs during a recording.
#pragma once

#include "counters/meter.hpp"
#include "model/machine_load.hpp"

namespace cs::counters {

// These are of the whole recording so far. What is not known is missing.
struct MachineLoad {
  std::optional<double> steal_share;  // of all the CPUs' time
  std::optional<double> other_load;   // CPUs kept busy by processes other than the target and the recorder
  std::vector<Steal> steals;
  bool clocks_omit_steal = false;
};

class LoadMeter {
 public:
  explicit LoadMeter(const kernel::Target& target);

  // It is called about every 100 ms, and gives new figures about once a second.
  std::optional<MachineLoad> follow(const kernel::Target& target, Nanos now_ns);
  MachineLoad finish(const kernel::Target& target, Nanos now_ns);

 private:
  struct Times {
    Nanos all_ns = 0;
    Nanos busy_ns = 0;
    Nanos interrupts_ns = 0;
    Nanos stolen_ns = 0;
  };

  void read_times(Nanos now_ns);
  void keep(const Steal& steal);
  void add_other_load(const kernel::Target& target);

  kernel::ProcFile file_{"/proc/stat"};
  std::unique_ptr<Meter> target_cpu_;  // null if it cannot be had
  Times first_;
  Times latest_;
  std::map<std::uint64_t, Nanos> stolen_ns_;  // by CPU
  Nanos read_at_ns_ = 0;
  Nanos next_read_ns_ = 0;
  Nanos next_figures_ns_ = 0;
  std::vector<Steal> steals_;

  // What the machine and the recorder had used, and when, at the last reading of `target_cpu_`.
  Nanos busy_ns_ = 0;
  Nanos own_ns_ = 0;
  Nanos used_at_ns_ = 0;
  // The others' CPU time, over the time in which the target's is known.
  Nanos others_ns_ = 0;
  Nanos known_ns_ = 0;
};

}  // namespace cs::counters
