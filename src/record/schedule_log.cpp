#include "record/schedule_log.hpp"

namespace cs::record {
namespace {

using kernel::PerfRecord;
using Kind = PerfRecord::Kind;
using Entry = store::Schedule::Kind;

// The kernel does not say how large a page it mapped. Touching memory in order faults once in each huge page.
bool seems_huge(std::uint64_t address, std::uint64_t previous) {
  constexpr unsigned huge_shift = 21;
  return address >> huge_shift == (previous >> huge_shift) + 1 && address - previous > 1U << (huge_shift - 1);
}

}  // namespace

ScheduleLog::ScheduleLog(store::SessionBuilder& builder, Nanos origin_ns,
                         const std::map<pid_t, kernel::Task>& threads)
    : builder_(builder), origin_ns_(origin_ns) {
  for (const auto& [tid, task] : threads) watch(task.pid, tid, task.name);
}

ScheduleLog::Watched& ScheduleLog::watch(pid_t pid, pid_t tid, const std::string& name) {
  const auto [entry, added] = threads_.try_emplace(tid);
  Watched& watched = entry->second;
  if (added) {
    watched.schedule.thread = builder_.add_thread(pid, tid, name, true);
    watched.thread = {watched.schedule.thread, pid, tid, name, true};
  }
  return watched;
}

void ScheduleLog::name_stalls(Watched& watched) {
  const Thread& thread = watched.thread;
  const bool is_new = !std::exchange(watched.has_names, true);
  if (is_new) watched.has_own_names = told_apart_++ < max_threads_told_apart;
  const std::string label = thread.name.empty() ? "thread" : thread.name;
  if (!watched.has_own_names && shared_names_.size() < max_threads_told_apart) shared_names_.insert(label);

  for (const auto& [id, state] : {std::pair{&watched.schedule.preempted_name, Entry::preempted},
                                  std::pair{&watched.schedule.blocked_name, Entry::blocked}}) {
    if (!watched.has_own_names) {
      *id = builder_.name(
          NameKind::stall,
          store::stall_name(state, shared_names_.contains(label) ? label + " (others)" : other_threads));
      continue;
    }
    const Name name{
        *id, NameKind::stall, store::stall_name(state, fmt::format("{} ({})", label, thread.tid)), "",
        0,   thread.id};
    is_new ? void(*id = builder_.add_name(name)) : builder_.update_name(name);
  }
}

void ScheduleLog::add_step(Watched& watched, store::Schedule::Entry step) {
  if (paused_ || (step.time_ns < lost_.to && step.kind != Entry::exited)) return;
  if (step.is_stall() && !watched.has_names) name_stalls(watched);
  watched.latest_ns = step.time_ns = std::max(step.time_ns, watched.latest_ns);
  if (!step.is_fault()) watched.latest = step;
  watched.schedule.entries.push_back(step);
}

void ScheduleLog::add(const PerfRecord& record) {
  if (record.kind == Kind::lost) return note_loss(record);
  if (record.kind == Kind::lost_count) return;
  const auto parent = threads_.find(record.parent_tid);
  // A thread's last switch comes after its exit.
  if (record.tid <= 0 ||
      ((record.kind == Kind::blocked || record.kind == Kind::exited) && !threads_.contains(record.tid)))
    return;
  Watched& watched =
      watch(record.pid, record.tid, parent == threads_.end() ? "" : parent->second.thread.name);
  const auto add = [&](Entry kind) {
    add_step(watched, {time_of(record.clock_ns), kind, static_cast<std::uint16_t>(record.cpu)});
  };
  switch (record.kind) {
    case Kind::switched_in: return add(Entry::running);
    case Kind::preempted: return add(Entry::preempted);
    case Kind::blocked: return add(Entry::blocked);
    case Kind::page_fault:
      return add(seems_huge(record.address, std::exchange(watched.fault_address, record.address))
                     ? Entry::huge_fault
                     : Entry::fault);
    case Kind::renamed:
      watched.thread.name = record.name.data();
      builder_.update_thread(watched.thread);
      if (watched.has_names) name_stalls(watched);
      return;
    case Kind::exited:
      add(Entry::exited);
      builder_.add_schedule(watched.schedule);
      threads_.erase(record.tid);
      return;
    case Kind::sample:
    case Kind::started:
    case Kind::lost:
    case Kind::lost_count: return;
  }
}

// Steps that came in from other CPUs since `time_ns` cannot be trusted either, as their neighbours may be
// lost.
void ScheduleLog::forget_states(Nanos time_ns) {
  for (auto& [tid, watched] : threads_) {
    std::vector<store::Schedule::Entry>& steps = watched.schedule.entries;
    while (!steps.empty() && steps.back().time_ns > time_ns) steps.pop_back();
    const Nanos after_ns = steps.empty() ? watched.schedule.state.time_ns : steps.back().time_ns;
    steps.push_back(watched.latest = {std::max(time_ns, after_ns), Entry::unknown});
    watched.latest_ns = std::max(watched.latest_ns, watched.latest.time_ns);
  }
}

void ScheduleLog::note_loss(const PerfRecord& record) {
  const TimeRange during{time_of(record.since_ns), time_of(record.clock_ns) + 1};
  const bool goes_on =
      !lost_.empty() && during.from >= lost_.from && during.from <= lost_.to + 10 * millisecond;
  lost_ = {goes_on ? lost_.from : during.from, std::max(during.to, lost_.to)};
  if (paused_) return;
  builder_.add_gap({Gap::Kind::kernel_records, lost_});
  forget_states(during.from);
}

void ScheduleLog::pause(Nanos now_ns) {
  forget_states(now_ns);
  paused_ = true;
}

void ScheduleLog::flush() {
  for (auto& [tid, watched] : threads_) {
    builder_.add_schedule(watched.schedule);
    watched.schedule.start_next();
  }
}

void ScheduleLog::finish() {
  flush();
  for (const auto& [tid, watched] : threads_) {
    if (watched.latest.is_stall())
      builder_.add_unfinished(
          {watched.schedule.name_of(watched.latest.kind), watched.thread.id, watched.latest.time_ns});
  }
}

}  // namespace cs::record
