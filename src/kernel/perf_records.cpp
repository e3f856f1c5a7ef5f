#include "kernel/perf_records.hpp"

#include "kernel/proc_file.hpp"
#include "probe/core/perf_event.hpp"

#include <cyclescope/detail/common.hpp>

#include <sys/epoll.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <bit>
#include <span>

namespace cs::kernel {
namespace {

namespace perf = cyclescope::perf;
using Kind = PerfRecord::Kind;

}  // namespace

PerfRecords::PerfRecords(const Target& target, Keep keep)
    : keep_(keep), filling_(epoll_create1(EPOLL_CLOEXEC)) {
  constexpr std::size_t largest_ring = 512 << 10;
  constexpr std::size_t all_rings = 16 << 20;
  for (std::size_t bytes =
           std::clamp(std::bit_floor(all_rings / online_cpus().size()), perf::page_bytes(), largest_ring);
       ; bytes /= 2) {
    try {
      open_rings(target, bytes);
      return;
    } catch (const RingRefused&) {
      if (bytes <= perf::page_bytes()) throw;
      rings_.clear();
      events_.clear();
    }
  }
}

PerfRecords::~PerfRecords() = default;

// An inherited event can be mapped only if it is tied to one CPU, so this opens an event for each thread on
// each CPU.
void PerfRecords::open_rings(const Target& target, std::size_t ring_bytes) {
  const bool with_faults = keep_ == Keep::records;
  perf_event_attr attributes = perf::attributes_for(
      {PERF_TYPE_SOFTWARE, {with_faults ? PERF_COUNT_SW_PAGE_FAULTS : PERF_COUNT_SW_DUMMY}},
      perf::Levels::both);
  attributes.sample_period = 1;
  PerfRing::ask_for_fields(attributes);
  attributes.context_switch = attributes.task = attributes.inherit = 1;
  attributes.comm = with_faults;
  attributes.watermark = 1;
  attributes.wakeup_watermark = static_cast<std::uint32_t>(ring_bytes / 4);
  attributes.disabled = attributes.enable_on_exec = target.kind() == TargetKind::before_exec;

  for (const int cpu : online_cpus()) {
    const std::size_t ring = rings_.size();
    for (const auto& [tid, task] : target.threads()) {
      int fd = perf::open_event(attributes, tid, cpu, -1);
      if (fd < 0 && !attributes.exclude_kernel && (errno == EACCES || errno == EPERM)) {
        attributes.exclude_kernel = attributes.exclude_hv = 1;
        fd = perf::open_event(attributes, tid, cpu, -1);
      }
      if (fd < 0 && errno == ESRCH) continue;
      if (fd < 0) throw Unavailable(perf::explain_refusal(errno, attributes, tid).data());
      events_.emplace_back(fd);
      if (ring == rings_.size()) {
        rings_.emplace_back(fd, cpu, ring_bytes);
        // The wait is edge-triggered, since an event whose thread has gone is ready for ever.
        epoll_event filling{EPOLLIN | EPOLLET, {}};
        if (epoll_ctl(filling_.get(), EPOLL_CTL_ADD, fd, &filling) != 0)
          throw Unavailable("the kernel's records cannot be waited for: {}", describe_errno(errno));
      } else if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, rings_[ring].fd()) != 0) {
        throw Unavailable("threads cannot share a ring for the kernel's records: {}", describe_errno(errno));
      }
      rings_[ring].add_event(fd, PerfRing::page_faults);
    }
  }
  if (rings_.empty()) throw Unavailable("the process has ended");
}

Nanos PerfRecords::collect() {
  const auto now_ns = static_cast<Nanos>(cyclescope::detail::monotonic_ns());
  const std::ptrdiff_t old = std::ssize(kept_);
  for (PerfRing& ring : rings_) {
    const std::ptrdiff_t sorted = std::ssize(kept_);
    ring.read_until(now_ns, kept_);
    std::inplace_merge(kept_.begin() + old, kept_.begin() + sorted, kept_.end(),
                       [](const PerfRecord& a, const PerfRecord& b) { return a.clock_ns < b.clock_ns; });
  }
  for (PerfRecord& record : std::span(kept_).subspan(static_cast<std::size_t>(old))) {
    if (record.kind == Kind::exited) {
      last_cpu_.erase(record.tid);
      // Only a switch in is noted. A thread's last switch out comes after its exit, and would bring its entry
      // back.
    } else if (record.kind == Kind::switched_in) {
      record.migrated = std::exchange(last_cpu_.try_emplace(record.tid, record.cpu).first->second,
                                      record.cpu) != record.cpu;
    }
    kept_bytes_ += sizeof record + record.fields.size();
    for (Listener* listener : listeners_) listener->hear(record);
  }

  // If nobody has taken the records for a long time, they are replaced by one loss that says how many they
  // were.
  constexpr std::size_t max_kept_bytes = 24U << 20U;
  if (kept_bytes_ <= max_kept_bytes) return now_ns;
  PerfRecord lost{.cpu = -1, .clock_ns = now_ns, .since_ns = now_ns};
  for (const PerfRecord& record : kept_) {
    lost.since_ns = std::min(lost.since_ns, record.since_ns);
    lost.clock_ns = std::max(lost.clock_ns, record.clock_ns);
    lost.count += record.counts_lost() ? record.count : 1;
  }
  kept_ = {lost};
  kept_bytes_ = 0;
  return now_ns;
}

std::vector<PerfRecord> PerfRecords::take() {
  const std::lock_guard lock(mutex_);
  collect();
  kept_bytes_ = 0;
  return std::exchange(kept_, {});
}

void PerfRecords::reset_filling_fd() const {
  std::array<epoll_event, 64> ready{};
  epoll_wait(filling_.get(), ready.data(), ready.size(), 0);
}

void PerfRecords::add_listener(Listener& listener) {
  const std::lock_guard lock(mutex_);
  listeners_.push_back(&listener);
}

void PerfRecords::remove_listener(Listener& listener) {
  const std::lock_guard lock(mutex_);
  std::erase(listeners_, &listener);
}

PerfRecords::Hold PerfRecords::catch_up() {
  std::unique_lock lock(mutex_);
  const Nanos until_ns = collect();
  return {std::move(lock), until_ns};
}

}  // namespace cs::kernel
