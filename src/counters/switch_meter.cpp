#include "counters/switch_meter.hpp"

namespace cs::counters {

void SwitchMeter::hear(const kernel::PerfRecord& record) {
  using Kind = kernel::PerfRecord::Kind;
  if (record.kind == Kind::lost) lost_until_ns_ = std::max(lost_until_ns_, record.clock_ns);
  if (of_ == Of::migrations ? record.migrated
                            : record.kind == Kind::blocked || record.kind == Kind::preempted)
    ++by_thread_[record.tid];
}

Reading SwitchMeter::read(const kernel::Target& target) {
  const kernel::PerfRecords::Hold hold = records_.catch_up();
  const Nanos since_ns = std::exchange(read_until_ns_, hold.until_ns);
  Number total = 0;
  std::size_t told_apart = 0;
  for (const auto& [tid, count] : std::exchange(by_thread_, {})) {
    total += count;
    if (target.threads().size() > 1 && target.threads().contains(tid) && ++told_apart <= max_thread_instances)
      split_.add(tid, {count});
  }
  return split_.finish(lost_until_ns_ > since_ns ? Amount{std::nullopt, 0} : Amount{total});
}

}  // namespace cs::counters
