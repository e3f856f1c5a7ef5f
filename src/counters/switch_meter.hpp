// Counts context switches or migrations from the kernel's records. Without root, perf's own counters of
// these read 0.
#pragma once

#include "counters/meter.hpp"
#include "kernel/perf_records.hpp"

namespace cs::counters {

class SwitchMeter final : public Meter, private kernel::PerfRecords::Listener {
 public:
  enum class Of : std::uint8_t { switches, migrations };

  // `records` outlives this.
  SwitchMeter(kernel::PerfRecords& records, Of of) : records_(records), of_(of) {
    records_.add_listener(*this);
  }
  ~SwitchMeter() override { records_.remove_listener(*this); }

  Reading read(const kernel::Target& target) override;

 private:
  void hear(const kernel::PerfRecord& record) override;

  kernel::PerfRecords& records_;
  Of of_;
  std::map<pid_t, Number> by_thread_;
  Nanos read_until_ns_ = 0;
  Nanos lost_until_ns_ = 0;
  ThreadSplit split_;
};

}  // namespace cs::counters
