#include "kernel/switch_bell.hpp"

#include "probe/core/perf_event.hpp"

namespace cs::kernel {
namespace {

InheritedRings::Wanted bell_wanted() {
  namespace perf = cyclescope::perf;
  perf_event_attr attributes =
      perf::attributes_for({PERF_TYPE_SOFTWARE, {PERF_COUNT_SW_DUMMY}}, perf::Levels::user);
  attributes.context_switch = 1;
  return {.attributes = attributes, .wake = InheritedRings::Wake::at_each_record};
}

}  // namespace

SwitchBell::SwitchBell(const Target& target) : rings_(target, bell_wanted()) {
  if (!set_armed(false)) throw Unavailable("this kernel cannot pause a ring");
}

void SwitchBell::extend_to(const Reach& reach) {
  rings_.extend_to(reach);
  if (!is_armed_) set_armed(false);
}

bool SwitchBell::set_armed(bool armed) {
  is_armed_ = armed;
  bool worked = true;
  for (PerfRing& ring : rings_.rings()) {
    ring.discard();
    worked &= ring.set_paused(!armed);
  }
  if (!armed) rings_.reset_fd();
  return worked;
}

}  // namespace cs::kernel
