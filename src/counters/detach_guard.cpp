#include "counters/detach_guard.hpp"

#include "model/detachment.hpp"

namespace cs::counters {

DetachGuard::DetachGuard(std::unique_ptr<Meter> meter, kernel::PerfRecords& records,
                         const ProcCounter* substitute, const kernel::Target& target)
    : meter_(std::move(meter)),
      records_(records),
      substitute_(substitute),
      seen_(records.detachments(target)) {
  if (target.kind() == kernel::TargetKind::before_exec) standby_ = open_substitute(target);
}

std::unique_ptr<Meter> DetachGuard::open_substitute(const kernel::Target& target) const {
  try {
    return substitute_ == nullptr ? nullptr : substitute_->open(target).meter;
  } catch (const kernel::Unavailable&) {
    return nullptr;
  }
}

Reading DetachGuard::read(const kernel::Target& target) {
  Reading reading = meter_->read(target);
  if (is_substituted_) return reading;
  std::unique_ptr<Meter> substitute = std::move(standby_);
  const kernel::Detachments::State before = std::exchange(seen_, records_.detachments(target));
  if (seen_.count == before.count && !seen_.goes_on && !before.goes_on) return reading;

  reading = substitute ? substitute->read(target) : Reading{{std::nullopt, 0}, {}};
  if (!substitute) substitute = open_substitute(target);
  is_substituted_ = substitute != nullptr;
  if (is_substituted_) meter_ = std::move(substitute);
  note_ = fmt::format("{}, since {}", is_substituted_ ? "it changed to /proc" : "it has gaps",
                      detachment::reason);
  return reading;
}

}  // namespace cs::counters
