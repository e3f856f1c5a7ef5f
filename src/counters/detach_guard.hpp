// Keeps a counter true when the kernel takes perf events off one of the target's processes. The counter then
// comes from /proc if it can, and is otherwise missing for as long as that process lives.
#pragma once

#include "counters/proc_meters.hpp"
#include "kernel/perf_records.hpp"

namespace cs::counters {

class DetachGuard final : public Meter {
 public:
  // `records` outlives this. `substitute` is null if /proc has no such counter.
  DetachGuard(std::unique_ptr<Meter> meter, kernel::PerfRecords& records, const ProcCounter* substitute,
              const kernel::Target& target);

  Reading read(const kernel::Target& target) override;
  void follow(const kernel::Target& target) override { meter_->follow(target); }
  [[nodiscard]] std::string_view later_note() const override { return note_; }

 private:
  [[nodiscard]] std::unique_ptr<Meter> open_substitute(const kernel::Target& target) const;

  std::unique_ptr<Meter> meter_;
  kernel::PerfRecords& records_;
  const ProcCounter* substitute_;
  // The substitute, open for a launched command's first interval, since the command itself may be such a
  // program.
  std::unique_ptr<Meter> standby_;
  kernel::Detachments::State seen_;
  bool is_substituted_ = false;
  std::string note_;
};

}  // namespace cs::counters
