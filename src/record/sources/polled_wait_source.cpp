#include "record/sources/polled_wait_source.hpp"

#include "base/clocks.hpp"
#include "kernel/target.hpp"
#include "store/schema.hpp"

namespace cs::record {
namespace {

// A thread that has run this lately is polled at every glance. If none has, glances are rare.
constexpr Nanos lately_ns = second;
constexpr Nanos quiet_glance_every_ns = 25 * millisecond;

}  // namespace

PolledWaitSource::PolledWaitSource(SourceContext& context, Watcher::CallsOf calls_of, const Options& options,
                                   const std::string& why)
    : context_(context), watcher_(context, std::move(calls_of), {options.uses_debuginfod}, true) {
  context.builder.set_info(store::info_key::stacks, "late");
  for (const char* key : {store::info_key::no_stack_samples, store::info_key::no_turns})
    context.builder.set_info(key, why);
}

void PolledWaitSource::add_thread(pid_t pid, pid_t tid, Nanos now_ns) {
  const std::string name = kernel::thread_name(pid, tid);
  watcher_.add({context_.threads.id_of({pid, tid}, name), pid, tid, name}, now_ns);
  polled_[tid] = {now_ns, now_ns};
}

void PolledWaitSource::find_threads(Nanos now_ns) {
  const Nanos before_ns = cpu_time_of_thread();
  for (const pid_t pid : context_.processes) {
    for (const pid_t tid : kernel::numbered_entries(fmt::format("/proc/{}/task", pid))) {
      if (!polled_.contains(tid) &&
          !kernel::is_zombie(kernel::read_file(fmt::format("/proc/{}/task/{}/stat", pid, tid))))
        add_thread(pid, tid, now_ns);
    }
  }
  const bool is_quiet = now_ns - latest_move_ns_ > lately_ns;
  next_search_ns_ =
      now_ns +
      (is_quiet ? second : std::clamp(500 * (cpu_time_of_thread() - before_ns), 5 * millisecond, second));
}

// What has changed is taken to have done so halfway between two polls, or near each if they are far apart.
void PolledWaitSource::note_move(WatchedThread& thread, Polled& polled, Nanos before_ns, Nanos now_ns) {
  const Nanos margin_ns = std::min(now_ns - before_ns, glance_every_ns) / 2;
  if (thread.wait)
    watcher_.set_state(thread, WatchedThread::State::running,
                       std::max(before_ns + margin_ns, thread.wait->looked_ns));
  watcher_.set_state(thread, WatchedThread::State::unknown, now_ns - margin_ns);
  polled.moved_ns = latest_move_ns_ = now_ns;
  if (now_ns - polled.named_ns >= std::min(now_ns / 4, second)) {
    polled.named_ns = now_ns;
    context_.threads.rename({thread.pid(), thread.tid()}, kernel::thread_name(thread.pid(), thread.tid()));
  }
  thread.process().doubt_mappings(now_ns);
}

// The scheduler's counts are cheap to read, and change whenever a thread blocks or resumes. So a look can
// wait until they have stood still for one poll, and the wait's start is still known.
bool PolledWaitSource::poll(WatchedThread& thread, Polled& polled, Nanos now_ns) {
  const auto has_moved = [&](const std::optional<kernel::SchedulerCounts>& counts) {
    return counts ? counts != polled.counts
                  : !thread.wait || thread.files.blocked_at() != kernel::ThreadFiles::Found(thread.wait->at);
  };
  const Nanos before_ns = std::exchange(polled.polled_ns, now_ns);
  const std::optional<kernel::SchedulerCounts> counts = thread.files.scheduler_counts();
  if (has_moved(counts)) {
    // The recorder may have been held up since the glance began, and the thread may have moved meanwhile.
    note_move(thread, polled, before_ns, context_.now_ns());
    polled.counts = counts;
    if (counts && !watcher_.has_time_for(Watcher::Need::if_there_is_time)) return true;
  }
  if (!thread.wants_a_look()) return true;
  if (!watcher_.look(thread)) return false;
  if (thread.wait && has_moved(thread.files.scheduler_counts()))
    watcher_.set_state(thread, WatchedThread::State::unknown, now_ns);
  return true;
}

// Threads in a wait that matters come first, so that its end is seen. The others take turns.
void PolledWaitSource::poll_some(Nanos now_ns) {
  std::vector<pid_t> gone;
  const auto poll_now = [&](pid_t tid, Polled& polled) {
    watcher_.spend([&] {
      if (!poll(watcher_.threads().at(tid), polled, now_ns)) gone.push_back(tid);
    });
  };
  std::erase_if(stalled_, [&](pid_t tid) {
    const WatchedThread* thread = watcher_.find(tid);
    return thread == nullptr || !thread->wait || thread->waits_idly();
  });
  for (const pid_t tid : stalled_) {
    if (watcher_.has_time_for(Watcher::Need::pressing)) poll_now(tid, polled_.at(tid));
  }
  std::size_t sleepers = now_ns - latest_move_ns_ > lately_ns ? 8 : 2;
  auto next = polled_.lower_bound(next_in_turn_);
  for (std::size_t left = polled_.size(); left > 0 && watcher_.has_time_for(Watcher::Need::pressing);
       --left, ++next) {
    if (next == polled_.end()) next = polled_.begin();
    auto& [tid, polled] = *next;
    const bool is_asleep = now_ns - polled.moved_ns > lately_ns;
    if (polled.polled_ns == now_ns || (is_asleep && sleepers == 0)) continue;
    if (is_asleep || sleepers > 0) next_in_turn_ = tid + 1;
    sleepers -= is_asleep ? 1 : 0;
    poll_now(tid, polled);
    stalled_.insert(tid);
  }
  for (const pid_t tid : gone) {
    context_.threads.note_exit({watcher_.threads().at(tid).pid(), tid});
    watcher_.remove(tid, now_ns);
    polled_.erase(tid);
  }
}

void PolledWaitSource::read(Nanos now_ns) {
  if (next_glance_ns_ <= now_ns + glance_every_ns / 2) glance(now_ns);
}

void PolledWaitSource::glance(Nanos now_ns) {
  if (watcher_.misses_a_thread() || now_ns >= next_search_ns_) find_threads(now_ns);
  watcher_.earn_time(now_ns);
  poll_some(now_ns);
  watcher_.follow_holders(now_ns, [](const WatchedThread&, Nanos) {});
  watcher_.namer().hand_over();
  next_glance_ns_ = now_ns + (now_ns - latest_move_ns_ > lately_ns ? quiet_glance_every_ns : glance_every_ns);
}

void PolledWaitSource::set_paused(bool paused) {
  const Nanos now_ns = context_.now_ns();
  watcher_.interrupt_all(now_ns);
  for (auto& [tid, polled] : polled_) polled = {now_ns, now_ns};
  next_glance_ns_ = paused ? end_of_time : now_ns;
}

void PolledWaitSource::finish(const std::optional<Exit>& /*exit*/) {
  const Nanos now_ns = context_.now_ns();
  if (next_glance_ns_ != end_of_time) {
    for (auto& [tid, polled] : polled_) poll(watcher_.threads().at(tid), polled, now_ns);
  }
}

}  // namespace cs::record
