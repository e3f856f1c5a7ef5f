#include "kernel/inherited_rings.hpp"

#include "probe/core/perf_event.hpp"

#include <sys/epoll.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <bit>

namespace cs::kernel {

FileDescriptor open_as_allowed(perf_event_attr& attributes, pid_t tid, int cpu) {
  int fd = cyclescope::perf::open_event(attributes, tid, cpu, -1);
  if (fd < 0 && !attributes.exclude_kernel && (errno == EACCES || errno == EPERM)) {
    attributes.exclude_kernel = attributes.exclude_hv = 1;
    fd = cyclescope::perf::open_event(attributes, tid, cpu, -1);
  }
  if (fd < 0 && errno != ESRCH)
    throw Unavailable(cyclescope::perf::explain_refusal(errno, attributes, tid).data());
  return FileDescriptor(fd);
}

InheritedRings::InheritedRings(const Target& target, Wanted wanted)
    : wanted_(wanted), ready_(epoll_create1(EPOLL_CLOEXEC)) {
  constexpr std::size_t all_rings = 16 << 20;
  const std::size_t smallest =
      std::max(cyclescope::perf::page_bytes(), std::bit_ceil(2 * wanted.samples.most_field_bytes));
  const std::size_t share = std::bit_floor(all_rings / online_cpus().size());
  for (std::size_t bytes = std::max(std::min(wanted.ring_bytes, share), smallest);; bytes /= 2) {
    try {
      open(target, bytes);
      return;
    } catch (const RingRefused&) {
      if (bytes <= smallest) throw;
      rings_.clear();
      events_.clear();
    }
  }
}

// An inherited event can be mapped only if it is tied to one CPU, so this opens an event for each thread on
// each CPU.
void InheritedRings::open(const Target& target, std::size_t ring_bytes) {
  perf_event_attr& attributes = wanted_.attributes;
  attributes.inherit = attributes.watermark = 1;
  attributes.wakeup_watermark =
      static_cast<std::uint32_t>(wanted_.wake == Wake::at_each_record ? 1
                                 : wanted_.wake == Wake::at_a_quarter ? ring_bytes / 4
                                                                      : ring_bytes);
  attributes.disabled = attributes.enable_on_exec = target.kind() == TargetKind::before_exec;

  for (const int cpu : online_cpus()) {
    const std::size_t ring = rings_.size();
    for (const auto& [tid, task] : target.threads()) {
      FileDescriptor event = open_as_allowed(attributes, tid, cpu);
      if (!event) continue;
      const int fd = events_.emplace_back(std::move(event)).get();
      if (ring == rings_.size()) {
        rings_.emplace_back(fd, cpu, ring_bytes);
        // The wait is edge-triggered, since an event whose thread has gone is ready for ever.
        epoll_event filling{EPOLLIN | EPOLLET, {}};
        if (epoll_ctl(ready_.get(), EPOLL_CTL_ADD, fd, &filling) != 0)
          throw Unavailable("the kernel's records cannot be waited for: {}", describe_errno(errno));
      } else if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, rings_[ring].fd()) != 0) {
        throw Unavailable("threads cannot share a ring for the kernel's records: {}", describe_errno(errno));
      }
      rings_[ring].add_event(fd, wanted_.samples);
    }
  }
  if (rings_.empty()) throw Unavailable("the process has ended");
}

void InheritedRings::read_until(Nanos clock_ns, std::vector<PerfRecord>& records) {
  const std::ptrdiff_t old = std::ssize(records);
  for (PerfRing& ring : rings_) {
    const std::ptrdiff_t sorted = std::ssize(records);
    ring.read_until(clock_ns, records);
    std::inplace_merge(records.begin() + old, records.begin() + sorted, records.end(),
                       PerfRecord::is_earlier);
  }
}

void InheritedRings::set_enabled(bool enabled) const {
  for (const FileDescriptor& event : events_)
    ioctl(event.get(), enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

void InheritedRings::reset_fd() const {
  std::array<epoll_event, 64> ready{};
  while (epoll_wait(ready_.get(), ready.data(), ready.size(), 0) == std::ssize(ready)) {
  }
}

}  // namespace cs::kernel
