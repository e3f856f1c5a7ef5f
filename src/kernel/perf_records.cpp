#include "kernel/perf_records.hpp"

#include "base/clocks.hpp"
#include "probe/core/perf_event.hpp"

#include <algorithm>

namespace cs::kernel {
namespace {

using Kind = PerfRecord::Kind;

// By default the kernel allows a user 512 KiB for each CPU, and beyond that what 'ulimit -l' says. Where that
// is little, half is left for the rings of stack samples.
std::size_t bytes_for_records(bool spares_memory) {
  rlimit limit{};
  getrlimit(RLIMIT_MEMLOCK, &limit);
  const std::size_t for_stacks = (2U << 20U) + (spares_memory ? online_cpus().size() * (256U << 10U) : 0);
  return limit.rlim_cur >= for_stacks ? 512 << 10 : 256 << 10;
}

InheritedRings::Wanted records_wanted(PerfRecords::Keep keep, bool spares_memory) {
  namespace perf = cyclescope::perf;
  const bool is_all = keep == PerfRecords::Keep::records;
  perf_event_attr attributes = perf::attributes_for(
      {PERF_TYPE_SOFTWARE, {is_all ? PERF_COUNT_SW_PAGE_FAULTS : PERF_COUNT_SW_DUMMY}}, perf::Levels::both);
  attributes.sample_period = 1;
  PerfRing::ask_for_fields(attributes);
  attributes.context_switch = keep != PerfRecords::Keep::execs_only;
  attributes.task = attributes.comm = attributes.comm_exec = attributes.mmap = attributes.mmap2 = 1;
  return {attributes, PerfRing::page_faults, InheritedRings::Wake::at_a_quarter,
          bytes_for_records(spares_memory)};
}

}  // namespace

PerfRecords::PerfRecords(const Target& target, Options options)
    : keep_(options.keep),
      rings_(target, records_wanted(keep_, options.spares_memory)),
      detachments_(target) {
  if (OtherCpus::exist(rings_)) other_cpus_.emplace(target, rings_, options.check_every_ns);
}

PerfRecords::~PerfRecords() = default;

PerfRecords::Size PerfRecords::size() {
  const std::lock_guard lock(mutex_);
  return {rings_.rings().size(), rings_.ring_bytes()};
}

void PerfRecords::look_at_other_cpus() {
  std::optional<OtherCpus::Found> found =
      other_cpus_ ? other_cpus_->check(detachments_.followed()) : std::nullopt;
  if (!found) return;
  const PerfRecord& lost =
      kept_.emplace_back(PerfRecord{.cpu = -1, .clock_ns = found->during.to, .since_ns = found->during.from});
  for (Listener* listener : listeners_) listener->hear(lost);
  detachments_.mark(std::span(kept_).last(1));
  wider_reach_ = std::move(found->reach);
}

void PerfRecords::check_cpus() {
  const std::lock_guard lock(mutex_);
  collect();
  look_at_other_cpus();
}

Detachments::State PerfRecords::detachments(const Target& target) {
  const std::lock_guard lock(mutex_);
  collect();
  return detachments_.state(target);
}

Nanos PerfRecords::collect() {
  const Nanos now_ns = raw_clock_ns();
  const std::ptrdiff_t old = std::ssize(kept_);
  rings_.read_until(now_ns, kept_);
  const std::span<PerfRecord> added = std::span(kept_).subspan(static_cast<std::size_t>(old));
  detachments_.mark(added);
  for (PerfRecord& record : added) {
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
  if (other_cpus_ && now_ns >= other_cpus_->next_check_ns()) look_at_other_cpus();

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

PerfRecords::Taken PerfRecords::take() {
  const std::lock_guard lock(mutex_);
  const Nanos until_ns = collect();
  kept_bytes_ = 0;
  return {std::exchange(kept_, {}), until_ns, std::exchange(wider_reach_, std::nullopt)};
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
