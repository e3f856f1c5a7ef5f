#include "record/watch/watcher.hpp"

#include "record/watch/sampling_rate.hpp"
#include "store/schema.hpp"

namespace cs::record {
namespace {

using State = WatchedThread::State;

// Looks may take this share of a CPU, and save up for a burst. Where threads have to be polled, that counts
// too.
constexpr Nanos ration_divisor = 100;
constexpr Nanos polled_ration_divisor = 50;
constexpr Nanos full_ration_ns = 20 * millisecond;
constexpr Nanos most_in_a_glance_ns = 400 * microsecond;

}  // namespace

Watcher::Watcher(SourceContext& context, CallsOf calls_of, symbols::Symbolizer::Options options,
                 bool is_estimated)
    : context_(context),
      calls_of_(std::move(calls_of)),
      output_{context.builder, {context.builder, options}, is_estimated},
      ration_ns_(full_ration_ns) {}

WatchedThread* Watcher::find(pid_t tid) {
  const auto thread = threads_.find(tid);
  return thread == threads_.end() ? nullptr : &thread->second;
}

WatchedThread& Watcher::add(const Thread& thread, Nanos now_ns, std::optional<pid_t> parent) {
  const auto pid = static_cast<pid_t>(thread.pid);
  const auto tid = static_cast<pid_t>(thread.tid);
  remove(tid, now_ns);
  const auto forker = parent ? processes_.find(*parent) : processes_.end();
  WatchedProcess& process = forker != processes_.end()
                                ? processes_.try_emplace(pid, forker->second, pid).first->second
                                : processes_.try_emplace(pid, modules_, pid).first->second;
  WatchedThread& added = threads_.try_emplace(tid, thread, process, output_, now_ns).first->second;
  set_state(added, State::unknown, now_ns);
  return added;
}

void Watcher::remove(pid_t tid, Nanos now_ns) {
  WatchedThread* thread = find(tid);
  if (thread == nullptr) return;
  put_off_.erase({thread->overdue_from_ns(), tid});
  confirm_holds(*thread, now_ns);
  if (const auto turn = thread->turn_that_hung(now_ns)) hung_turns_.emplace_back(now_ns, *turn);
  thread->interrupt(now_ns);
  if (thread->is_listed) std::erase(listed_, thread);
  const pid_t pid = thread->pid();
  const bool is_last = thread->process().threads == 1;
  holder_of_.erase(tid);
  threads_.erase(tid);
  if (is_last) processes_.erase(pid);
}

// Holders that are still blocked hold still: that of this thread's lock, and this thread itself.
void Watcher::confirm_holds(WatchedThread& thread, Nanos until_ns) {
  const auto confirm = [until_ns](WatchedThread& waiter, const WatchedThread* holder) {
    if (waiter.wait && holder != nullptr && holder->state() == State::blocked)
      waiter.wait->holding.note_blocked(holder->id(), {holder->since_ns(), until_ns});
  };
  if (const auto own = thread.wait ? holder_of_.find(thread.tid()) : holder_of_.end();
      own != holder_of_.end())
    confirm(thread, find(own->second));
  if (!thread.is_seen_holding) return;
  for (const auto& [tid, holder_tid] : holder_of_) {
    if (holder_tid == thread.tid()) confirm(threads_.at(tid), &thread);
  }
}

void Watcher::set_state(WatchedThread& thread, State state, Nanos time_ns) {
  if (!thread.is_active()) put_off_.erase({thread.overdue_from_ns(), thread.tid()});
  confirm_holds(thread, time_ns);
  if (thread.state() != State::unknown) thread.is_seen_holding = false;
  thread.set_state(state, time_ns);
  if (!std::exchange(thread.is_listed, true)) listed_.push_back(&thread);
}

void Watcher::interrupt_all(Nanos time_ns) {
  put_off_.clear();
  suspects_.clear();
  for (auto& [tid, thread] : threads_) {
    thread.interrupt(time_ns);
    set_state(thread, State::unknown, time_ns);
  }
  for (auto& [pid, process] : processes_) process.forget_mappings();
}

void Watcher::earn_time(Nanos now_ns) {
  ration_ns_ = std::min(ration_ns_ + (now_ns - std::exchange(earned_until_ns_, now_ns)) /
                                         (output_.is_estimated ? polled_ration_divisor : ration_divisor),
                        full_ration_ns);
  spent_in_glance_ns_ = 0;
}

bool Watcher::has_time_for(Need need) const {
  const Nanos kept_ns = need == Need::pressing ? 0 : full_ration_ns / (need == Need::overdue ? 4 : 2);
  return spent_in_glance_ns_ < most_in_a_glance_ns && ration_ns_ > kept_ns;
}

// Work that was preempted, or had to open a module, is charged as if it had been merely slow.
void Watcher::spend(const std::function<void()>& work) {
  const Nanos started_ns = context_.now_ns();
  work();
  const Nanos took_ns = context_.now_ns() - started_ns;
  spent_in_glance_ns_ += took_ns;
  ration_ns_ -= std::min(took_ns, 100 * microsecond);
}

void Watcher::note_refusal(const WatchedThread& thread, std::string_view reason) {
  if (std::exchange(has_told_refusal_, true)) return;
  context_.builder.set_info(store::info_key::no_waits, fmt::format("process {} {}", thread.pid(), reason));
}

// A call of a kind that has never ended counts as late, unless it has been open for so long that it is likely
// to be a scope around the whole loop.
std::optional<Nanos> Watcher::when_call_is_late(const WatchedThread& thread) {
  const OpenWork work = calls_of_(thread.id());
  std::optional<Nanos> start_ns;
  std::optional<Nanos> typical_ns;
  if (work.calls != nullptr && !work.calls->frames().empty()) {
    start_ns = work.calls->frames().back().start_ns;
    typical_ns = context_.builder.typical_ns(work.calls->frames().back().name);
  }
  if (!work.stretches.empty() && work.stretches.back().start_ns > start_ns) {
    start_ns = work.stretches.back().start_ns;
    typical_ns = work.stretches.back().typical_ns;
  }
  if (!start_ns) return std::nullopt;
  if (typical_ns) return *start_ns + late_from(*typical_ns);
  return thread.since_ns() - *start_ns < 50 * millisecond ? std::optional<Nanos>(0) : std::nullopt;
}

bool Watcher::look(WatchedThread& thread) {
  const auto found = thread.files.blocked_at();
  const auto* at = std::get_if<kernel::BlockedAt>(&found);
  if (at == nullptr) {
    const auto why = std::get<kernel::NotBlocked>(found);
    if (why == kernel::NotBlocked::refused)
      note_refusal(thread,
                   "may not be looked into: it is another user's or is not dumpable, or Yama allows only "
                   "a launched command. 'cyclescope doctor' gives the fix");
    if (why == kernel::NotBlocked::running && thread.state() == State::unknown)
      set_state(thread, State::running, thread.since_ns());
    thread.has_had_its_look = true;
    return why != kernel::NotBlocked::gone;
  }
  if (thread.state() == State::unknown) set_state(thread, State::blocked, thread.since_ns());
  thread.has_had_its_look = true;
  if (at->sp <= UINT32_MAX && at->pc <= UINT32_MAX) {
    note_refusal(thread, "is a 32-bit program, whose system calls and stacks cannot be read");
    return true;
  }
  OpenWait& wait =
      thread.wait.emplace(OpenWait{look_at(thread.tid(), *at, thread.process(), namer(), context_.now_ns())});
  if (wait.site.idle == WaitSite::Idle::if_usual) wait.call_is_late_ns = when_call_is_late(thread);
  if (!thread.waits_idly() || wait.call_is_late_ns) wait.counts = thread.files.scheduler_counts();
  if (const auto calls = wait.may_block_again ? thread.files.reads_and_writes() : std::nullopt)
    wait.call = {*at, *calls};
  if (wait.lock && wait.lock->has_a_holder()) holder_of_[thread.tid()] = 0;
  wait.looked_ns = context_.now_ns();
  return true;
}

void Watcher::put_off(WatchedThread& thread) {
  if (!put_off_.emplace(thread.overdue_from_ns(), thread.tid()).second) return;
  // Threads that have woken stay until their time comes, which may be far off.
  if (suspects_.size() > 4 * threads_.size() + 1024) suspects_.erase(std::prev(suspects_.end()));
  const std::optional<Nanos> late_ns = when_call_is_late(thread);
  suspects_.emplace(std::min(thread.far_overdue_from_ns(), late_ns.value_or(end_of_time)),
                    Suspect{thread.tid(), thread.since_ns(), late_ns.has_value()});
}

WatchedThread* Watcher::next_suspect(Nanos now_ns) {
  while (!suspects_.empty() && suspects_.begin()->first <= now_ns) {
    const Suspect suspect = suspects_.extract(suspects_.begin()).mapped();
    // The last of the ration is for calls, and for the holders of their locks.
    if (!suspect.is_in_call && has_suspected_a_call_ && ration_ns_ < full_ration_ns / 8) continue;
    has_suspected_a_call_ |= suspect.is_in_call;
    WatchedThread* thread = find(suspect.tid);
    if (thread != nullptr && thread->since_ns() == suspect.since_ns && thread->wants_a_look()) return thread;
  }
  return nullptr;
}

// Threads that wait for work at random are often blocked for longer than usual, and could use up the ration.
// So those in a late call, or blocked for far longer, come before them. The other looks only show where
// threads usually wait.
std::vector<pid_t> Watcher::look_at_blocked(Nanos now_ns) {
  std::vector<pid_t> gone;
  const auto look_if_wanted = [&](WatchedThread* thread) {
    if (thread == nullptr || !thread->wants_a_look()) return;
    spend([&] {
      if (!look(*thread) && thread->state() == State::unknown) gone.push_back(thread->tid());
    });
  };
  for (WatchedThread* thread = nullptr;
       has_time_for(Need::pressing) && (thread = next_suspect(now_ns)) != nullptr;) {
    put_off_.erase({thread->overdue_from_ns(), thread->tid()});
    look_if_wanted(thread);
  }
  for (const Need need : {Need::overdue, Need::if_there_is_time}) {
    const Nanos due_ns = need == Need::overdue ? now_ns : end_of_time;
    for (std::size_t place = 0; place < listed_.size() && has_time_for(need); ++place) {
      if (listed_[place]->overdue_from_ns() <= due_ns) look_if_wanted(listed_[place]);
    }
    while (!put_off_.empty() && put_off_.begin()->first <= due_ns && has_time_for(need))
      look_if_wanted(find(put_off_.extract(put_off_.begin()).value().second));
  }
  std::erase_if(listed_, [&](WatchedThread* thread) {
    if (thread->is_holding_back()) thread->age(now_ns);
    if (thread->wants_a_look()) put_off(*thread);
    thread->is_listed = thread->is_active();
    return !thread->is_listed;
  });
  return gone;
}

WatchedThread* Watcher::holder_called(pid_t own_tid, WatchedThread& waiter) {
  std::optional<bool>& has_own_ids = waiter.process().has_own_ids;
  if (!has_own_ids) has_own_ids = waiter.files.own_tid() != waiter.tid();
  if (!*has_own_ids) return find(own_tid);
  for (auto& [tid, thread] : threads_) {
    if (thread.pid() != waiter.pid()) continue;
    if (!thread.own_tid) thread.own_tid = thread.files.own_tid();
    if (thread.own_tid == own_tid) return &thread;
  }
  return nullptr;
}

void Watcher::look_at_holder(WatchedThread& waiter, Nanos now_ns) {
  OpenWait& wait = waiter.wait.value();
  const Lock& lock = wait.lock.value();
  const pid_t own_tid = lock.read_holder(waiter.tid());
  const bool changes_hands = own_tid == 0 && (lock.kind == WaitKind::mutex || lock.kind == WaitKind::gil);
  wait.next_holder_look_ns = now_ns + std::min((now_ns - waiter.since_ns()) / 8, youngest_open_ns / 2);
  // Once the waiter has been woken, whoever has the lock is no longer what it waited for.
  if (changes_hands || waiter.files.blocked_at() != kernel::ThreadFiles::Found(wait.at)) return;
  WatchedThread* holder = own_tid > 0 ? holder_called(own_tid, waiter) : nullptr;
  if (own_tid > 0 && holder == nullptr && output_.is_estimated &&
      !std::exchange(wait.has_missed_holder, true)) {
    misses_a_thread_ = true;
    return;
  }
  // A thread is being joined for as long as it lives, and cannot have taken a lock since it blocked.
  const bool is_joined = lock.kind == WaitKind::join;
  const Nanos blocked_ns = holder != nullptr && !holder->is_active() ? holder->since_ns() : now_ns;
  wait.holding.note(holder != nullptr ? std::optional(holder->id()) : std::nullopt,
                    is_joined ? 0 : std::min(now_ns - 3 * glance_every_ns, blocked_ns), now_ns,
                    is_joined ? end_of_time : wait.next_holder_look_ns + glance_every_ns);
  holder_of_[waiter.tid()] = holder != nullptr ? holder->tid() : 0;
  if (holder == nullptr || is_joined) return;
  holder->is_seen_holding = true;
  if (holder->wants_a_look() && !output_.is_estimated) look(*holder);
  if (!holder->wait) return;
  // A thread that sleeps with a lock is not waiting for work, unless threads take turns to be the one that
  // polls.
  WaitSite& holders_site = holder->wait->site;
  if (holders_site.idle == WaitSite::Idle::always) {
    wait.site.idle = WaitSite::Idle::if_usual;
  } else {
    holders_site.idle = WaitSite::Idle::never;
  }
}

void Watcher::follow_holders(Nanos now_ns, const WantSamples& want) {
  std::erase_if(holder_of_, [this](const auto& entry) {
    const std::optional<OpenWait>& wait = threads_.at(entry.first).wait;
    return !wait || !wait->lock || !wait->lock->has_a_holder();
  });
  has_unread_holders_ = false;
  for (const auto& [tid, holder_tid] : holder_of_) {
    WatchedThread& waiter = threads_.at(tid);
    const OpenWait& wait = waiter.wait.value();
    const bool is_settled = holder_tid != 0 && wait.wait.awaited.kind == WaitKind::join;
    if (!is_settled && now_ns >= wait.next_holder_look_ns && has_time_for(Need::pressing))
      spend([&] { look_at_holder(waiter, now_ns); });
    const Nanos age_ns = now_ns - waiter.since_ns();
    // A mutex that never shows an owner is given up on.
    has_unread_holders_ |= wait.next_holder_look_ns == 0 || (!wait.holding.has_looked() && age_ns < second);
    if (const WatchedThread* holder = find(holder_tid);
        holder != nullptr && holder->is_active() && age_ns >= late_from(0) && !waiter.waits_idly())
      want(*holder, period_when_late(age_ns));
  }
}

std::optional<Nanos> Watcher::sample_period_for(const WatchedThread& thread, Nanos now_ns) const {
  const std::optional<Nanos> for_turn =
      Progressing{now_ns - thread.working_since_ns(), thread.typical_turn_ns()}.sample_period();
  const OpenWork work = calls_of_(thread.id());
  const store::CallTrack* track = work.calls;
  if (track == nullptr) return for_turn;
  // While short calls come and go, only a call around them that is late is reason enough to interrupt them.
  const bool is_in_one_place = now_ns - track->last_ns() >= millisecond / 2;
  const bool is_unmarked = track->frames().empty() && work.stretches.empty();
  std::optional<Nanos> period_ns = is_in_one_place && is_unmarked ? for_turn : std::nullopt;
  const auto consider = [&](const Progressing& call) {
    if (call.is_late() || is_in_one_place) period_ns = lesser(period_ns, call.sample_period());
  };
  constexpr std::size_t most_frames = 64;
  for (const store::CallTrack::Frame& frame :
       track->frames().first(std::min(track->frames().size(), most_frames)))
    consider({now_ns - frame.start_ns, context_.builder.typical_ns(frame.name)});
  for (const OpenStretch& stretch : work.stretches) consider({now_ns - stretch.start_ns, stretch.typical_ns});
  return period_ns;
}

void Watcher::find_late(Nanos now_ns, const WantSamples& want) {
  for (const WatchedThread* thread : listed_) {
    if (const auto period_ns = thread->is_active() ? sample_period_for(*thread, now_ns) : std::nullopt)
      want(*thread, *period_ns);
  }
}

void Watcher::add_open_waits(Nanos now_ns) {
  std::vector<Wait> open;
  std::vector<OpenWait*> sources;
  for (auto& [tid, thread] : threads_) confirm_holds(thread, now_ns);
  for (auto& [tid, thread] : threads_) {
    if (!thread.wait || now_ns - thread.since_ns() < youngest_open_ns) continue;
    if (std::optional<Wait> wait = thread.wait_until(now_ns).named()) {
      open.emplace_back(std::move(*wait)).open = true;
      sources.push_back(&*thread.wait);
    }
  }
  for (const std::vector<std::size_t>& cycle : find_deadlocks(open)) {
    bool is_new = false;
    for (const std::size_t place : cycle) is_new |= !std::exchange(sources[place]->is_in_deadlock, true);
    context_.deadlocks += is_new ? 1 : 0;
  }
  for (Wait& wait : open) context_.builder.add_wait(std::move(wait));
}

void Watcher::flush(Nanos now_ns) {
  for (auto& [tid, thread] : threads_) {
    thread.age(now_ns);
    if (now_ns - thread.since_ns() >= youngest_open_ns) thread.end_turn_if_idle(now_ns);
    if (const auto turn = thread.open_turn(); turn && now_ns - turn->start_ns >= youngest_open_ns)
      context_.builder.add_running(*turn);
  }
  std::erase_if(hung_turns_, [now_ns](const auto& hung) { return now_ns - hung.first >= second / 2; });
  std::erase_if(output_.broken_deadlocks, [&](const UnnamedWait& broken) {
    const bool has_ended = now_ns - broken.wait.during.to >= second / 2;
    if (has_ended) namer().add(broken);
    return has_ended;
  });
  namer().flush(now_ns);
  add_open_waits(now_ns);
}

void Watcher::finish(Nanos now_ns) {
  for (const auto& [exited_ns, turn] : hung_turns_) context_.builder.add_unfinished(turn);
  for (auto& [tid, thread] : threads_) {
    if (const auto turn = thread.open_turn(); turn && now_ns - turn->start_ns >= youngest_open_ns)
      context_.builder.add_unfinished(*turn);
    thread.end_last_turn();
  }
  namer().finish();
  add_open_waits(now_ns);
  for (auto& [tid, thread] : threads_) {
    if (thread.wait && now_ns - thread.since_ns() >= youngest_open_ns) {
      namer().count_if_broken(*thread.wait_until(now_ns).stack);
      thread.wait.reset();
    }
    thread.interrupt(now_ns);
  }
  for (const UnnamedWait& broken : output_.broken_deadlocks) {
    if (std::optional<Wait> wait = broken.named()) {
      wait->open = true;
      context_.builder.add_wait(std::move(*wait));
    }
  }
  namer().finish();
}

}  // namespace cs::record
