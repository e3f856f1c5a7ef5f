#include "record/watch/thread.hpp"

namespace cs::record {

WatchedThread::WatchedThread(Thread thread, WatchedProcess& process, WatchOutput& output, Nanos now_ns)
    : files(static_cast<pid_t>(thread.pid), static_cast<pid_t>(thread.tid)),
      thread_(std::move(thread)),
      process_(process),
      output_(output),
      since_ns_(now_ns),
      known_since_ns_(now_ns) {
  ++process_.threads;
}

WatchedThread::~WatchedThread() { --process_.threads; }

void WatchedThread::rename(std::string name) {
  thread_.name = std::move(name);
  if (names_) names_ = output_.turn_names.names_for(thread_, names_);
}

void WatchedThread::add_turn(TimeRange during) {
  if (output_.is_estimated) return;
  if (!names_) names_ = output_.turn_names.names_for(thread_, std::nullopt);
  output_.builder.add_turn({names_->turn, names_->pool, id(), during.from, during.length()});
  typical_turn_.add(during.length());
}

UnnamedWait WatchedThread::wait_until(Nanos time_ns) const {
  const OpenWait& open = wait.value();
  UnnamedWait result = open;
  result.wait.thread = id();
  result.wait.during = {since_ns_, std::max(time_ns, since_ns_)};
  result.wait.holder = open.holding.of(result.wait.during);
  result.wait.estimated = output_.is_estimated;
  result.wait.idle = waits_idly();
  return result;
}

void WatchedThread::end_wait(Nanos time_ns) {
  const TimeRange during{since_ns_, time_ns};
  // A mean that is quick to fall and slow to rise stays near the thread's common waits.
  mean_wait_ns_ += mean_wait_ns_ == 0 ? during.length()
                                      : (std::min(during.length(), 4 * mean_wait_ns_) - mean_wait_ns_) / 8;
  if (!wait || time_ns < wait->looked_ns) {
    output_.unseen_waits += !wait && !has_had_its_look && during.length() >= 5 * millisecond ? 1 : 0;
    return joiner_.add_unseen(during);
  }
  // A program that shuts down waits for its threads and children.
  if (during.length() >= youngest_open_ns && !waits_idly() && wait->site.kind != WaitKind::join &&
      wait->site.kind != WaitKind::child)
    hung_until_ns_ = time_ns;
  if (wait->is_in_deadlock) return output_.broken_deadlocks.push_back(wait_until(time_ns));

  SeenWait seen{wait_until(time_ns), wait->site};
  if (seen.site.idle == WaitSite::Idle::if_usual && time_ns >= wait->call_is_late_ns.value_or(end_of_time))
    seen.site.idle = WaitSite::Idle::if_known;
  // The kernel adds up a thread's time in the run queue, so that of one wait is known only if no other
  // followed.
  if (const auto& before = wait->counts; before && !seen.wait.idle) {
    if (const auto after = files.scheduler_counts(); after && after->slices == before->slices + 1)
      seen.wait.queued_ns = std::clamp<Nanos>(after->queued_ns - before->queued_ns, 0, during.length());
  }
  joiner_.add(std::move(seen), wait->call);
}

void WatchedThread::set_state(State state, Nanos time_ns) {
  time_ns = std::max(time_ns, since_ns_);
  if (state_ == State::blocked && state == State::running) end_wait(time_ns);
  state_ = state;
  since_ns_ = time_ns;
  wait.reset();
  has_had_its_look = false;
}

void WatchedThread::interrupt(Nanos time_ns) {
  if (wait && time_ns >= wait->looked_ns) end_wait(time_ns);
  set_state(State::unknown, time_ns);
  known_since_ns_ = time_ns;
  joiner_.flush();
  cutter_.interrupt();
}

void WatchedThread::age(Nanos now_ns) {
  if (is_active() || (wait && !wait->call)) joiner_.note_running(is_active() ? now_ns : end_of_time);
  cutter_.age(now_ns);
}

void WatchedThread::end_turn_if_idle(Nanos now_ns) {
  if (wait && (cutter_.is_idle(wait->site) || now_ns - since_ns_ >= longest_doubt_ns)) end_last_turn();
}

void WatchedThread::end_last_turn() {
  if (state_ != State::blocked || (wait && !waits_idly())) return;
  joiner_.flush();
  cutter_.end_turn_at(since_ns_);
}

std::optional<OpenCalls> WatchedThread::turn_that_hung(Nanos now_ns) const {
  const bool has_hung =
      hung_until_ns_ && now_ns - *hung_until_ns_ < youngest_open_ns && working_since_ns() < *hung_until_ns_;
  return has_hung ? open_turn() : std::nullopt;
}

std::optional<OpenCalls> WatchedThread::open_turn() const {
  const bool is_working = is_active() || (wait && !waits_idly());
  if (!names_ || !is_working || !cutter_.working_since()) return std::nullopt;
  return OpenCalls{names_->turn, id(), working_since_ns()};
}

}  // namespace cs::record
