#include "query/breakdown.hpp"

#include "model/detachment.hpp"
#include "query/info_times.hpp"
#include "store/schema.hpp"

namespace cs::query {
namespace {

using store::Schedule;
using Kind = Schedule::Kind;

// The kernel says when a fault began, but not how long it took. A fault is taken to last until the thread's
// next fault or switch, and no longer than these limits.
constexpr Nanos longest_fault_ns = 20 * microsecond;
constexpr Nanos longest_huge_fault_ns = millisecond;

// A thread is on a CPU when a call begins and when it ends. The probe's clock and the kernel's agree only to
// a few microseconds, so a stall that seems to cross the call's start belongs to it if most of it lies
// inside.
class Tally {
 public:
  explicit Tally(const Call& call) : call_(call), state_{call.start_ns, Kind::running}, previous_(state_) {}

  void add(const Schedule& schedule) {
    if (!entered_ && schedule.state.time_ns < call_.start_ns) before_ = schedule.state;
    for (const Schedule::Entry& entry : schedule.entries) {
      if (entry.time_ns >= call_.end_ns()) return settle_start(entry);
      if (entry.time_ns >= call_.start_ns) {
        add(entry);
      } else if (!entry.is_fault()) {
        before_ = entry;
      }
    }
  }

  Breakdown finish() {
    const Schedule::Entry end{call_.end_ns(), Kind::running};
    end_fault(end);
    enter(end);
    return {call_.duration_ns - preempted_ns_ - blocked_ns_,
            preempted_ns_,
            blocked_ns_,
            faults_,
            migrations_,
            in_faults_ns_,
            waits_};
  }

 private:
  void settle_start(const Schedule::Entry& first) {
    if (std::exchange(entered_, true) || !before_.is_stall() || first.kind != Kind::running) return;
    const Nanos inside_ns = std::min(first.time_ns, call_.end_ns()) - call_.start_ns;
    if (2 * inside_ns <= first.time_ns - before_.time_ns) return;
    state_ = {call_.start_ns, before_.kind, before_.cpu};
    waits_ += before_.kind == Kind::blocked ? 1 : 0;
  }
  void add(const Schedule::Entry& entry) {
    settle_start(entry);
    end_fault(entry);
    faults_ += entry.is_fault() ? 1 : 0;
    if (entry.is_fault()) return;
    migrations_ += state_.is_stall() && entry.kind == Kind::running && entry.cpu != state_.cpu ? 1 : 0;
    waits_ += entry.kind == Kind::blocked ? 1 : 0;
    enter(entry);
  }
  void end_fault(const Schedule::Entry& next) {
    if (previous_.is_fault())
      in_faults_ns_ += std::min(next.time_ns - previous_.time_ns,
                                previous_.kind == Kind::fault ? longest_fault_ns : longest_huge_fault_ns);
    previous_ = next;
  }
  void enter(const Schedule::Entry& next) {
    if (state_.is_stall())
      (state_.kind == Kind::blocked ? blocked_ns_ : preempted_ns_) += next.time_ns - state_.time_ns;
    state_ = next;
  }

  Call call_;
  Schedule::Entry state_;
  Schedule::Entry previous_;
  Schedule::Entry before_;
  bool entered_ = false;
  Nanos preempted_ns_ = 0;
  Nanos blocked_ns_ = 0;
  Nanos in_faults_ns_ = 0;
  std::int64_t faults_ = 0;
  std::int64_t migrations_ = 0;
  std::int64_t waits_ = 0;
};

}  // namespace

bool has_detachments(Session& session) {
  return std::ranges::count(session.losses(), detachment::loss_kind, &Loss::kind) > 0;
}

Nanos probe_faults_until_ns(Session& session) {
  return std::max<Nanos>(
      time_in_info(session, store::info_key::probe_faults_until_ns) - excerpt_origin_ns(session), 0);
}

std::string why_no_causes(Session& session) {
  const std::string reason = plain_text(session.info(store::info_key::no_causes));
  const bool any_watched = std::any_of(session.threads().begin(), session.threads().end(),
                                       [](const Thread& thread) { return thread.watched; });
  if (reason.empty() && !any_watched && has_detachments(session)) return std::string(detachment::reason);
  if (reason.empty()) return any_watched ? "" : "the session has no records of context switches";
  return "context switches were not recorded: " + reason;
}

Breakdowns::Breakdowns(Session& session)
    : session_(session), no_records_(why_no_causes(session)), has_detachments_(has_detachments(session)) {}

std::string Breakdowns::why_no_records(ThreadId thread, TimeRange during) {
  if (!no_records_.empty()) return no_records_;
  if (has_detachments_ && !session_.is_watched(thread)) return std::string(detachment::reason);
  if (!session_.is_watched(thread))
    return "the kernel's records do not name its thread, which may have been short-lived in another PID "
           "namespace";
  if (!session_.gaps(Gap::Kind::kernel_records, during).empty())
    return "the kernel's ring was full during it, or the program was on a CPU that had none";
  return session_.has_detail(during) ? "" : "--max-size has dropped its detail";
}

// Each thread's schedules are read once, however many stretches it has.
Breakdown Breakdowns::from_records(std::span<const Stretch> stretches) {
  std::vector<Tally> tallies;
  tallies.reserve(stretches.size());
  for (const Stretch& stretch : stretches)
    tallies.emplace_back(Call{{}, stretch.thread, stretch.during.from, stretch.during.length()});
  for (const auto& [id, extent] : extents_by_thread(stretches)) {
    const ThreadId thread = id;
    session_.for_each_schedule(extent, thread, [&](const Schedule& schedule) {
      if (schedule.entries.empty()) return;
      for_each_touching(stretches, thread,
                        {schedule.entries.front().time_ns, schedule.entries.back().time_ns + 1},
                        [&](const Stretch& stretch) {
                          tallies[static_cast<std::size_t>(&stretch - stretches.data())].add(schedule);
                        });
    });
  }
  Breakdown sum{0, 0, 0, 0, 0};
  Nanos most_preempted_ns = -1;
  for (std::size_t place = 0; place < tallies.size(); ++place) {
    const Breakdown part = tallies[place].finish();
    for (const auto field : {&Breakdown::on_cpu_ns, &Breakdown::preempted_ns, &Breakdown::blocked_ns,
                             &Breakdown::page_faults, &Breakdown::migrations})
      sum.*field = (sum.*field).value_or(0) + (part.*field).value_or(0);
    sum.in_faults_ns += part.in_faults_ns;
    sum.waits += part.waits;
    if (part.preempted_ns > most_preempted_ns) sum.most_preempted = stretches[place];
    most_preempted_ns = std::max(most_preempted_ns, part.preempted_ns.value_or(0));
  }
  return sum;
}

std::optional<Breakdown> Breakdowns::from_counts(const FoundCall& found) const {
  std::map<std::string_view, std::int64_t> usage;
  for (const Sample& count : found.counts) {
    const Counter& counter = session_.counter(count.counter);
    if (!counter.whole && count.value) usage[counter.name] = static_cast<std::int64_t>(*count.value);
  }
  for (const char* name :
       {usage_counter::cpu, usage_counter::faults, usage_counter::waits, usage_counter::preemptions}) {
    if (!usage.contains(name)) return std::nullopt;
  }
  const bool waited = usage[usage_counter::waits] > 0;
  const bool preempted = usage[usage_counter::preemptions] > 0;
  // If there was no context switch, any time that the thread's CPU clock left out was taken by the
  // hypervisor, or by interrupts. Where it may have been either, it counts as time on the CPU.
  const bool is_stolen = !waited && !preempted && steals_.are_on_clocks();
  const Nanos off_ns = waited || preempted || is_stolen
                           ? std::max<Nanos>(found.call.duration_ns - usage[usage_counter::cpu], 0)
                           : 0;
  Breakdown result{.on_cpu_ns = found.call.duration_ns - off_ns,
                   .page_faults = usage[usage_counter::faults],
                   .waits = usage[usage_counter::waits]};
  result.in_faults_ns = std::min(found.call.duration_ns - off_ns,
                                 std::min(usage[usage_counter::faults], second) * longest_fault_ns);
  if (!waited || !preempted) {
    result.blocked_ns = waited ? off_ns : 0;
    result.preempted_ns = waited ? 0 : off_ns;
  }
  result.is_stolen = is_stolen && off_ns > 0;
  return result;
}

Breakdown Breakdowns::of(const FoundCall& found) {
  const Call& call = found.call;
  const Route route = routes_.of(call);
  std::string reason = route.why_unknown;
  for (const auto& [thread, extent] : extents_by_thread(route.stretches)) {
    if (reason.empty()) reason = why_no_records(thread, {extent.from, extent.to + 1});
  }
  Breakdown result = reason.empty() ? from_records(route.stretches)
                                    : from_counts(found).value_or(Breakdown{.why_unknown = reason});
  result.span_queued_ns = route.queued_ns;
  if (!reason.empty()) result.most_preempted = {call.thread, {call.start_ns, call.end_ns()}};
  return result;
}

}  // namespace cs::query
