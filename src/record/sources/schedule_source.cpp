#include "record/sources/schedule_source.hpp"

#include "model/detachment.hpp"

namespace cs::record {
namespace {

using kernel::PerfRecord;
using Kind = PerfRecord::Kind;
using EntryKind = store::Schedule::Kind;

// The kernel does not say how large a page it mapped. Touching memory in order faults once in each huge page.
bool seems_huge(std::uint64_t address, std::uint64_t previous) {
  constexpr unsigned huge_shift = 21;
  return address >> huge_shift == (previous >> huge_shift) + 1 && address - previous > 1U << (huge_shift - 1);
}

}  // namespace

ScheduleSource::ScheduleSource(SourceContext& context, std::shared_ptr<kernel::PerfRecords> records,
                               const std::map<pid_t, kernel::Task>& threads)
    : context_(context), builder_(context.builder), records_(std::move(records)) {
  note_size();
  if (records_->keeps() != kernel::PerfRecords::Keep::records) return;
  for (const auto& [tid, task] : threads) watch(task.pid, tid, task.name);
}

void ScheduleSource::read(Nanos /*now_ns*/) {
  const kernel::PerfRecords::Taken taken = records_->take();
  for (const PerfRecord& record : taken.records) {
    if (records_->keeps() == kernel::PerfRecords::Keep::records) add(record);
    if (record.counts_lost()) count_lost(record);
  }
  if (taken.wider_reach) note_wider_reach(*taken.wider_reach);
  if (follower_) follower_(taken);
  for (const PerfRecord& record : taken.records) {
    if (record.detached) note_detachment(record);
  }
}

void ScheduleSource::note_size() {
  const kernel::PerfRecords::Size size = records_->size();
  builder_.set_info("kernel_rings", static_cast<std::int64_t>(size.rings));
  builder_.set_info("kernel_ring_bytes", static_cast<std::int64_t>(size.ring_bytes));
}

// Threads may have started, or changed their names, where there were no rings.
void ScheduleSource::note_wider_reach(const kernel::Reach& reach) {
  note_size();
  if (records_->keeps() == kernel::PerfRecords::Keep::execs_only) return;
  if (!paused_) {
    builder_.add_loss("other-cpus", 1,
                      "times that the program was found on CPUs that it had not been allowed at first; calls "
                      "have no cause until those have rings. Start the recorder with those CPUs allowed");
  }
  if (records_->keeps() != kernel::PerfRecords::Keep::records) return;
  for (const auto& [tid, task] : reach.threads) {
    if (!task.name.empty()) rename(watch(task.pid, tid, task.name), {task.pid, tid}, task.name);
  }
}

// The thread lives on with no records, so its calls would seem never to leave the CPU.
void ScheduleSource::note_detachment(const PerfRecord& record) {
  context_.threads.unwatch({record.pid, record.tid});
  builder_.add_loss(
      detachment::loss_kind, 1,
      fmt::format("processes with no hardware counts, causes, turns or stacks, nor any for their "
                  "children, since {}",
                  detachment::reason));
}

void ScheduleSource::rename(Watched& watched, ThreadTable::Key key, std::string name) {
  watched.thread.name = std::move(name);
  context_.threads.rename(key, watched.thread.name);
  if (watched.has_names) name_stalls(watched);
}

// What is lost in a pause was not wanted. The kernel's count may come on the other side of a pause's edge.
void ScheduleSource::count_lost(const PerfRecord& record) {
  bool& in_a_pause = lost_in_a_pause_[record.cpu];
  if (record.kind == Kind::lost) in_a_pause = paused_;
  if (in_a_pause) return;
  builder_.add_loss(
      "kernel-records", record.count,
      "context switches and page faults, or more, that the kernel's ring had no room for; calls "
      "at those times have no cause");
}

ScheduleSource::Watched& ScheduleSource::watch(pid_t pid, pid_t tid, const std::string& name) {
  const auto [entry, added] = threads_.try_emplace(tid);
  Watched& watched = entry->second;
  if (added) {
    watched.thread = context_.threads.watch({pid, tid}, name);
    watched.schedule.thread = watched.thread.id;
  }
  return watched;
}

void ScheduleSource::name_stalls(Watched& watched) {
  const Thread& thread = watched.thread;
  const bool is_new = !std::exchange(watched.has_names, true);
  if (is_new) watched.has_own_names = told_apart_++ < max_threads_told_apart;
  const std::string label = thread.name.empty() ? "thread" : thread.name;
  if (!watched.has_own_names && shared_names_.size() < max_threads_told_apart) shared_names_.insert(label);

  for (const auto& [id, kind] : {std::pair{&watched.schedule.preempted_name, StallKind::preempted},
                                 std::pair{&watched.schedule.blocked_name, StallKind::blocked}}) {
    if (!watched.has_own_names) {
      *id = builder_.stall_name(kind, shared_names_.contains(label) ? label + " (others)" : other_threads);
      continue;
    }
    const Name name{*id,
                    NameKind::stall,
                    store::stall_text(kind, fmt::format("{} ({})", label, thread.tid)),
                    "",
                    0,
                    thread.id,
                    kind};
    is_new ? void(*id = builder_.add_name(name)) : builder_.update_name(name);
  }
}

void ScheduleSource::add_entry(Watched& watched, store::Schedule::Entry entry) {
  if (paused_ || (entry.time_ns < lost_.to && entry.kind != EntryKind::exited)) return;
  if (entry.is_stall() && !watched.has_names) name_stalls(watched);
  watched.latest_ns = entry.time_ns = std::max(entry.time_ns, watched.latest_ns);
  if (!entry.is_fault()) watched.latest = entry;
  watched.schedule.entries.push_back(entry);
}

void ScheduleSource::add(const PerfRecord& record) {
  if (record.kind == Kind::lost) return note_loss(record);
  if (record.kind == Kind::lost_count) return;
  const auto parent = threads_.find(record.parent_tid);
  // A thread's last switch comes after its exit.
  if (record.tid <= 0 ||
      ((record.kind == Kind::blocked || record.kind == Kind::exited) && !threads_.contains(record.tid)))
    return;
  Watched& watched =
      watch(record.pid, record.tid, parent == threads_.end() ? "" : parent->second.thread.name);
  const auto add = [&](EntryKind kind) {
    add_entry(watched, {time_of(record.clock_ns), kind, static_cast<std::uint16_t>(record.cpu)});
  };
  switch (record.kind) {
    case Kind::switched_in: return add(EntryKind::running);
    case Kind::preempted: return add(EntryKind::preempted);
    case Kind::blocked: return add(EntryKind::blocked);
    case Kind::page_fault:
      return add(seems_huge(record.address, std::exchange(watched.fault_address, record.address))
                     ? EntryKind::huge_fault
                     : EntryKind::fault);
    case Kind::renamed: return rename(watched, {record.pid, record.tid}, record.name.data());
    case Kind::exited:
      add(record.detached ? EntryKind::unknown : EntryKind::exited);
      builder_.add_schedule(watched.schedule);
      context_.threads.note_exit({record.pid, record.tid});
      threads_.erase(record.tid);
      return;
    case Kind::sample:
    case Kind::mapped:
    case Kind::started:
    case Kind::lost:
    case Kind::lost_count: return;
  }
}

// Entries that came in from other CPUs since `time_ns` cannot be trusted either, as their neighbours may be
// lost.
void ScheduleSource::forget_states(Nanos time_ns) {
  for (auto& [tid, watched] : threads_) {
    std::vector<store::Schedule::Entry>& entries = watched.schedule.entries;
    while (!entries.empty() && entries.back().time_ns > time_ns) entries.pop_back();
    const Nanos after_ns = entries.empty() ? watched.schedule.state.time_ns : entries.back().time_ns;
    entries.push_back(watched.latest = {std::max(time_ns, after_ns), EntryKind::unknown});
    watched.latest_ns = std::max(watched.latest_ns, watched.latest.time_ns);
  }
}

void ScheduleSource::note_loss(const PerfRecord& record) {
  const TimeRange during{time_of(record.since_ns), time_of(record.clock_ns) + 1};
  const bool goes_on =
      !lost_.empty() && during.from >= lost_.from && during.from <= lost_.to + 10 * millisecond;
  lost_ = {goes_on ? lost_.from : during.from, std::max(during.to, lost_.to)};
  if (paused_) return;
  builder_.add_gap({Gap::Kind::kernel_records, lost_});
  forget_states(during.from);
}

void ScheduleSource::set_paused(bool paused) {
  if (paused) forget_states(context_.now_ns());
  paused_ = paused;
}

void ScheduleSource::flush(Nanos /*now_ns*/) {
  for (auto& [tid, watched] : threads_) {
    builder_.add_schedule(watched.schedule);
    watched.schedule.start_next();
  }
}

void ScheduleSource::finish(const std::optional<Exit>& /*exit*/) {
  read(context_.now_ns());
  flush(context_.now_ns());
  for (const auto& [tid, watched] : threads_) {
    // The counters look only now and then, and miss a daemon whose parent has already gone.
    context_.processes.insert(static_cast<pid_t>(watched.thread.pid));
    if (watched.latest.is_stall())
      builder_.add_unfinished(
          {watched.schedule.name_of(watched.latest.kind), watched.thread.id, watched.latest.time_ns});
  }
}

}  // namespace cs::record
