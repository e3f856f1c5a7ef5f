#include "kernel/inherited_rings.hpp"

#include "probe/core/perf_event.hpp"
#include "probe/core/refusals.hpp"

#include <sys/epoll.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <array>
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

Nanos running_ns_of(std::span<const FileDescriptor> events) {
  Nanos sum_ns = 0;
  for (const FileDescriptor& event : events) {
    std::array<Nanos, 3> value_and_times{};
    if (read(event.get(), value_and_times.data(), sizeof value_and_times) > 0) sum_ns += value_and_times[2];
  }
  return sum_ns;
}

InheritedRings::InheritedRings(const Target& target, Wanted wanted)
    : wanted_(wanted), ready_(epoll_create1(EPOLL_CLOEXEC)) {
  const Reach reach = Reach::of(target.threads());
  perf_event_attr& attributes = wanted_.attributes;
  attributes.inherit = attributes.watermark = 1;
  attributes.disabled = attributes.enable_on_exec = target.kind() == TargetKind::before_exec;

  constexpr std::size_t all_rings = 16 << 20;
  const std::size_t smallest =
      std::max(cyclescope::perf::page_bytes(), std::bit_ceil(2 * wanted.samples.most_field_bytes));
  const std::size_t share = std::max<std::size_t>(
      std::bit_floor(all_rings / std::max<std::size_t>(reach.cpus.size(), 1)), 512 << 10);
  for (wanted_.ring_bytes = std::max(std::min(wanted.ring_bytes, share), smallest);;
       wanted_.ring_bytes /= 2) {
    try {
      for (const int cpu : reach.cpus) {
        for (const auto& [tid, task] : reach.threads) open(tid, cpu);
      }
      break;
    } catch (const RingRefused&) {
      if (wanted_.ring_bytes <= smallest) throw;
      close_all();
    }
  }
  if (rings_.empty()) throw Unavailable("the process has ended");
}

// An inherited event can be mapped only if it is tied to one CPU, so there is an event for each thread on
// each CPU.
void InheritedRings::open(pid_t tid, int cpu) {
  const std::size_t bytes = wanted_.ring_bytes;
  wanted_.attributes.wakeup_watermark =
      static_cast<std::uint32_t>(wanted_.wake == Wake::at_each_record ? 1
                                 : wanted_.wake == Wake::at_a_quarter ? bytes / 4
                                                                      : bytes);
  perf_event_attr attributes = wanted_.attributes;
  FileDescriptor event = open_as_allowed(attributes, tid, cpu);
  if (!event) return;
  wanted_.attributes = attributes;
  const int fd = event.get();
  if (const auto ring = ring_of_cpu_.find(cpu); ring != ring_of_cpu_.end()) {
    if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, rings_[ring->second].fd()) != 0)
      throw Unavailable("threads cannot share a ring for the kernel's records: {}", describe_errno(errno));
    rings_[ring->second].add_event(fd, wanted_.samples);
  } else {
    PerfRing added(fd, cpu, bytes);
    added.add_event(fd, wanted_.samples);
    // The wait is edge-triggered, since an event whose thread has gone is ready for ever.
    epoll_event filling{EPOLLIN | EPOLLET, {}};
    if (epoll_ctl(ready_.get(), EPOLL_CTL_ADD, fd, &filling) != 0)
      throw Unavailable("the kernel's records cannot be waited for: {}", describe_errno(errno));
    ring_of_cpu_[cpu] = rings_.size();
    rings_.push_back(std::move(added));
  }
  events_.push_back(std::move(event));
}

void InheritedRings::close_all() {
  rings_.clear();
  ring_of_cpu_.clear();
  events_.clear();
}

void InheritedRings::extend_to(const Reach& reach) {
  if (reach.is_anew) close_all();
  wanted_.attributes.enable_on_exec = 0;
  wanted_.attributes.disabled = !is_enabled_;
  for (const int cpu : reach.cpus) {
    if (ring_of_cpu_.contains(cpu)) continue;
    for (const auto& [tid, task] : reach.threads) {
      try {
        open(tid, cpu);
      } catch (const Unavailable&) {
        // The others may still be allowed. If this thread runs there, that is found and counted again.
      }
    }
  }
}

bool InheritedRings::has_cpus(std::span<const int> cpus) const {
  return std::ranges::all_of(cpus, [this](int cpu) { return ring_of_cpu_.contains(cpu); });
}

Nanos InheritedRings::running_ns() const { return running_ns_of(events_); }

void InheritedRings::read_until(Nanos clock_ns, std::vector<PerfRecord>& records) {
  const std::ptrdiff_t old = std::ssize(records);
  for (PerfRing& ring : rings_) {
    const std::ptrdiff_t sorted = std::ssize(records);
    ring.read_until(clock_ns, records);
    std::inplace_merge(records.begin() + old, records.begin() + sorted, records.end(),
                       PerfRecord::is_earlier);
  }
}

void InheritedRings::set_enabled(bool enabled) {
  is_enabled_ = enabled;
  for (const FileDescriptor& event : events_)
    ioctl(event.get(), enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

void InheritedRings::reset_fd() const {
  std::array<epoll_event, 64> ready{};
  while (epoll_wait(ready_.get(), ready.data(), ready.size(), 0) == std::ssize(ready)) {
  }
}

}  // namespace cs::kernel
