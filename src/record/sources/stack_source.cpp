#include "record/sources/stack_source.hpp"

#include "store/schema.hpp"

#include <cstring>

namespace cs::record {
namespace {

using ThreadState = WatchedThread::State;
using RecordKind = kernel::PerfRecord::Kind;

class CopiedStack final : public symbols::Memory {
 public:
  CopiedStack(std::uint64_t start, std::span<const char> bytes) : start_(start), bytes_(bytes) {}

  bool read(std::uint64_t address, std::span<std::byte> into) override {
    const std::uint64_t offset = address - start_;
    if (offset > bytes_.size() || into.size() > bytes_.size() - offset) return false;
    std::memcpy(into.data(), bytes_.data() + offset, into.size());
    return true;
  }

 private:
  std::uint64_t start_;
  std::span<const char> bytes_;
};

}  // namespace

StackSource::StackSource(SourceContext& context, ScheduleSource& schedule, Watcher::CallsOf calls_of,
                         const kernel::Target& target, const Options& options)
    : context_(context),
      schedule_(schedule),
      watcher_(context, std::move(calls_of), {options.uses_debuginfod}, false),
      kernel_stack_(std::make_shared<Stack>(
          Stack{{std::make_shared<Frame>(Frame{.function = kernel_name, .runtime = true})}})) {
  for (const auto& [tid, task] : target.threads())
    watcher_.add(context.threads.watch({task.pid, tid}, task.name), 0);
  schedule_.set_follower([this](const kernel::PerfRecords::Taken& taken) { follow(taken); });
  if (!options.stacks) return;

  try {
    bell_fd_ = bell_.emplace(target).fd();
  } catch (const kernel::Unavailable&) {
    // It then wakes now and then to see whether the program has.
  }
  const auto take = [this](const StackSampler::Taken& taken) { add_sample(taken); };
  try {
    sampler_.emplace(context.builder, target, options.sample_hz, take);
  } catch (const kernel::Unavailable& reason) {
    throw Error("-F cannot sample the program: {}", reason.what());
  }
  context.builder.set_info(store::info_key::stacks,
                           options.sample_hz ? Cell(*options.sample_hz) : Cell("late"));
  next_glance_ns_ = 0;
}

void StackSource::follow(const kernel::PerfRecords::Taken& taken) {
  // The records of other CPUs from the time of a loss come before its notice.
  TimeRange lost{end_of_time, 0};
  for (const kernel::PerfRecord& record : taken.records) {
    if (record.kind == RecordKind::lost)
      lost = {std::min(lost.from, time_of(record.since_ns)), std::max(lost.to, time_of(record.clock_ns) + 1)};
  }
  const std::vector<kernel::PerfRecord> samples =
      sampler_ ? sampler_->read_until(taken.until_ns) : std::vector<kernel::PerfRecord>();
  auto sample = samples.begin();
  for (const kernel::PerfRecord& record : taken.records) {
    for (; sample != samples.end() && sample->clock_ns <= record.clock_ns; ++sample)
      sampler_.value().hear(*sample);
    if (!lost.empty() && time_of(record.clock_ns) >= lost.from) {
      watcher_.interrupt_all(lost.from);
      watcher_.interrupt_all(unknown_until_ns_ = std::exchange(lost, {0, 0}).to);
    }
    if (sampler_ && !is_paused_) sampler_->hear(record);
    hear(record);
  }
  for (; sample != samples.end(); ++sample) sampler_.value().hear(*sample);
  if (sampler_) sampler_->catch_up();
  if (taken.wider_reach) extend_to(*taken.wider_reach);
}

void StackSource::extend_to(const kernel::Reach& reach) {
  if (bell_) bell_->extend_to(reach);
  if (sampler_) sampler_->extend_to(reach);
  for (const auto& [tid, task] : reach.threads) {
    if (WatchedThread* thread = watcher_.find(tid)) {
      thread->rename(task.name);
    } else {
      watcher_.add(context_.threads.watch({task.pid, tid}, task.name), context_.now_ns());
    }
  }
}

WatchedThread& StackSource::add_thread(const kernel::PerfRecord& record, Nanos time_ns) {
  const bool is_forked = record.kind == RecordKind::started && record.parent_pid != record.pid;
  return watcher_.add(context_.threads.watch({record.pid, record.tid}, ""), time_ns,
                      is_forked ? std::optional(record.parent_pid) : std::nullopt);
}

void StackSource::remove_thread(pid_t tid, Nanos time_ns) {
  if (const WatchedThread* thread = watcher_.find(tid)) context_.threads.note_exit({thread->pid(), tid});
  watcher_.remove(tid, time_ns);
}

void StackSource::hear_switch(const kernel::PerfRecord& record, Nanos time_ns) {
  latest_switch_ns_ = time_ns;
  WatchedThread* thread = watcher_.find(record.tid);
  // A thread's last switch comes after its exit.
  if (thread == nullptr && record.kind == RecordKind::switched_in) thread = &add_thread(record, time_ns);
  if (thread == nullptr || is_paused_ || time_ns < unknown_until_ns_) return;
  if (thread->state() == ThreadState::blocked && record.kind != RecordKind::switched_in)
    thread->interrupt(time_ns);
  watcher_.set_state(*thread,
                     record.kind == RecordKind::switched_in ? ThreadState::running
                     : record.kind == RecordKind::preempted ? ThreadState::preempted
                                                            : ThreadState::blocked,
                     time_ns);
}

// The thread that runs exec takes the process's id, and is the only one left.
void StackSource::hear_exec(const kernel::PerfRecord& record, Nanos time_ns) {
  WatchedThread* thread = watcher_.find(record.tid);
  if (thread == nullptr) thread = &add_thread(record, time_ns);
  std::vector<pid_t> others;
  for (auto other = watcher_.threads().begin();
       other != watcher_.threads().end() && others.size() + 1 < thread->process().threads; ++other) {
    if (other->second.pid() == record.pid && other->first != record.tid) others.push_back(other->first);
  }
  for (const pid_t tid : others) remove_thread(tid, time_ns);
  thread->process().note_exec();
  // The records of what it maps next may be among those that are lost.
  if (time_ns < unknown_until_ns_) thread->process().forget_mappings();
  thread->interrupt(time_ns);
  watcher_.set_state(*thread, ThreadState::running, time_ns);
}

void StackSource::hear(const kernel::PerfRecord& record) {
  if (record.tid <= 0) return;
  const Nanos time_ns = time_of(record.clock_ns);
  switch (record.kind) {
    case RecordKind::switched_in:
    case RecordKind::preempted:
    case RecordKind::blocked: return hear_switch(record, time_ns);
    case RecordKind::started:
      return watcher_.set_state(add_thread(record, time_ns), ThreadState::preempted, time_ns);
    case RecordKind::exited: return remove_thread(record.tid, time_ns);
    case RecordKind::renamed:
      if (record.executed) hear_exec(record, time_ns);
      if (WatchedThread* thread = watcher_.find(record.tid)) thread->rename(record.name.data());
      return;
    case RecordKind::mapped:
      if (WatchedThread* thread = sampler_ ? watcher_.find(record.tid) : nullptr)
        thread->process().note_mapping(record.mapping());
      return;
    case RecordKind::page_fault:
    case RecordKind::sample:
    case RecordKind::lost:
    case RecordKind::lost_count: return;
  }
}

void StackSource::add_sample(const StackSampler::Taken& taken) {
  const WatchedThread* thread = watcher_.find(taken.tid);
  if (thread == nullptr || is_paused_) return;
  const Nanos time_ns = time_of(taken.clock_ns);
  if (taken.copy == nullptr)
    return context_.builder.add_stack_sample({thread->id(), time_ns, taken.weight_ns, kernel_stack_});
  const auto registers = symbols::Registers::from_perf(taken.copy->registers);
  CopiedStack memory(registers.sp(), taken.copy->stack);
  Namer& namer = watcher_.namer();
  namer.add({thread->id(), time_ns, taken.weight_ns},
            namer.name(symbols::unwind(thread->process().space(taken.tid, time_ns), registers, memory)));
}

void StackSource::glance(Nanos now_ns) {
  schedule_.read(now_ns);
  act(now_ns);
}

void StackSource::act(Nanos now_ns) {
  if (!sampler_ || is_paused_) return;
  if (is_dozing_ && latest_switch_ns_ < dozing_since_ns_ && watcher_.is_quiet()) {
    if (!bell_) next_glance_ns_ = now_ns + 10 * millisecond;
    return;
  }
  wake(now_ns);
  watcher_.earn_time(now_ns);
  for (const pid_t tid : watcher_.look_at_blocked(now_ns)) remove_thread(tid, now_ns);

  std::map<const WatchedThread*, Nanos> periods_ns;
  const auto want = [&](const WatchedThread& thread, Nanos period_ns) {
    Nanos& shortest_ns = periods_ns.try_emplace(&thread, period_ns).first->second;
    shortest_ns = std::min(shortest_ns, period_ns);
  };
  watcher_.follow_holders(now_ns, want);
  if (!sampler_->samples_all()) watcher_.find_late(now_ns, want);
  for (const auto& [thread, period_ns] : periods_ns)
    sampler_->want(thread->tid(), period_ns, thread->state() == ThreadState::running);
  sampler_->end_round();
  watcher_.namer().hand_over();

  next_glance_ns_ = now_ns + glance_every_ns;
  if (watcher_.is_quiet() && now_ns - latest_switch_ns_ >= wakeful_ns_) doze(now_ns);
}

void StackSource::doze(Nanos now_ns) {
  is_dozing_ = true;
  dozing_since_ns_ = now_ns;
  next_glance_ns_ = bell_ && bell_->set_armed(true) ? end_of_time : now_ns + 10 * millisecond;
  // A thread may have run before the bell was armed.
  schedule_.read(now_ns);
  if (!watcher_.is_quiet()) wake(now_ns);
}

// Ringing the bell costs the program more than a glance costs us, so a program that wakes often is not left
// to it.
void StackSource::wake(Nanos now_ns) {
  if (!std::exchange(is_dozing_, false)) return;
  if (bell_) bell_->set_armed(false);
  wakeful_ns_ = now_ns - dozing_since_ns_ >= 20 * millisecond ? 0 : 4 * millisecond;
  next_glance_ns_ = now_ns + glance_every_ns;
}

void StackSource::set_paused(bool paused) {
  const Nanos now_ns = context_.now_ns();
  wake(now_ns);
  watcher_.interrupt_all(unknown_until_ns_ = now_ns);
  is_paused_ = paused;
  if (sampler_) sampler_->set_paused(paused);
  next_glance_ns_ = paused || !sampler_ ? end_of_time : now_ns;
}

void StackSource::tell_unseen_waits() {
  if (sampler_ && std::exchange(told_unseen_waits_, watcher_.unseen_waits()) != watcher_.unseen_waits())
    context_.builder.set_info(store::info_key::unseen_waits, told_unseen_waits_);
}

void StackSource::flush(Nanos now_ns) {
  watcher_.flush(now_ns);
  tell_unseen_waits();
}

void StackSource::finish(const std::optional<Exit>& /*exit*/) {
  wake(context_.now_ns());
  if (sampler_) sampler_->set_paused(true);
}

void StackSource::complete(Nanos end_ns) {
  watcher_.finish(end_ns);
  tell_unseen_waits();
}

}  // namespace cs::record
