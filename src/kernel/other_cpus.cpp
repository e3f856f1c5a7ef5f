#include "kernel/other_cpus.hpp"

#include "base/clocks.hpp"
#include "probe/core/perf_event.hpp"

#include <algorithm>

namespace cs::kernel {

bool OtherCpus::exist(const InheritedRings& rings) {
  return !rings.has_cpus(online_cpus()) ||
         !rings.has_cpus(parse_cpu_list(read_file("/sys/devices/system/cpu/present")));
}

OtherCpus::OtherCpus(const Target& target, InheritedRings& rings, Nanos check_every_ns)
    : target_(target.kind(), target.pid(), target.reaper()),
      rings_(rings),
      check_every_ns_(check_every_ns),
      started_ns_(raw_clock_ns()),
      checked_ns_(started_ns_) {
  namespace perf = cyclescope::perf;
  perf_event_attr attributes =
      perf::attributes_for({PERF_TYPE_SOFTWARE, {PERF_COUNT_SW_DUMMY}}, perf::Levels::user);
  attributes.inherit = 1;
  attributes.disabled = attributes.enable_on_exec = target.kind() == TargetKind::before_exec;
  for (const auto& [tid, task] : target.threads()) {
    if (FileDescriptor event = open_as_allowed(attributes, tid, -1)) anywhere_.push_back(std::move(event));
  }
  start_afresh();
}

// The time elsewhere is the time anywhere, less that on the rings' CPUs. The target runs on while they are
// read, so reading the time anywhere last gives an upper bound, and reading it first a lower one.
void OtherCpus::start_afresh() {
  const Nanos on_rings_ns = rings_.running_ns();
  known_elsewhere_ns_ = running_ns_of(anywhere_) - on_rings_ns;
}

bool OtherCpus::has_run_elsewhere() const {
  constexpr Nanos leeway_ns = 20 * microsecond;
  const Nanos anywhere_ns = running_ns_of(anywhere_);
  return anywhere_ns - rings_.running_ns() > known_elsewhere_ns_ + leeway_ns;
}

Reach OtherCpus::widen(const std::set<pid_t>& processes) {
  target_.refresh();
  std::map<pid_t, Task> threads = target_.threads();
  for (const pid_t pid : processes) {
    for (const pid_t tid : numbered_entries(fmt::format("/proc/{}/task", pid)))
      threads.insert_or_assign(tid, Task{pid, thread_name(pid, tid)});
  }
  Reach reach = Reach::of(std::move(threads));
  if (rings_.has_cpus(reach.cpus)) {
    // A thread that started while the rings were being extended has missed some, and there is no telling
    // which.
    reach.is_anew = has_widened_;
    // Or a thread has come back or ended since, and another may go wherever it went.
    if (!has_widened_ || has_opened_anew_) reach.cpus = online_cpus();
    has_opened_anew_ |= reach.is_anew;
  }
  rings_.extend_to(reach);
  has_widened_ = true;
  start_afresh();
  return reach;
}

std::optional<OtherCpus::Found> OtherCpus::check(const std::set<pid_t>& processes) {
  const Nanos since_ns = std::exchange(checked_ns_, raw_clock_ns());
  // Before Linux 5.13, a thread that is exiting may be counted twice for a moment, so it takes two readings.
  const bool is_found =
      (has_widened_ || !rings_.has_cpus(online_cpus())) && has_run_elsewhere() && has_run_elsewhere();
  // A program mostly chooses its CPUs as it starts.
  const Nanos soon_ns = std::min((checked_ns_ - started_ns_) / 2, check_every_ns_);
  next_check_ns_ = checked_ns_ + std::max(std::min(100 * (raw_clock_ns() - checked_ns_), second), soon_ns);
  if (!is_found) return std::nullopt;
  Reach reach = widen(processes);
  checked_ns_ = raw_clock_ns();
  return Found{std::move(reach), {since_ns, checked_ns_}};
}

}  // namespace cs::kernel
