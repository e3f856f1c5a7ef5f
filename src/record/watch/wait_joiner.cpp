#include "record/watch/wait_joiner.hpp"

namespace cs::record {
namespace {

constexpr Nanos longest_awake_ns = 2 * millisecond;
constexpr Nanos longest_between_looks_ns = 20 * millisecond;

}  // namespace

bool WaitJoiner::can_go_on_at(Nanos time_ns) const {
  return time_ns - (unseen_.empty() ? held_until_ns_ : unseen_.back().to) <= longest_awake_ns &&
         time_ns - held_until_ns_ <= longest_between_looks_ns;
}

void WaitJoiner::add(SeenWait wait, const std::optional<SystemCall>& call) {
  const TimeRange during = wait.wait.during;
  if (held_ && call == call_ && can_go_on_at(during.from)) {
    Wait& joined = held_->wait;
    joined.awake_ns += during.from - joined.during.to;
    for (const TimeRange unseen : std::exchange(unseen_, {})) joined.awake_ns -= unseen.length();
    joined.during.to = held_until_ns_ = during.to;
    joined.queued_ns.reset();
    return;
  }
  flush();
  if (!call) return next_.add(std::move(wait));
  held_ = std::move(wait);
  call_ = *call;
  held_until_ns_ = during.to;
}

void WaitJoiner::add_unseen(TimeRange during) {
  if (held_ && can_go_on_at(during.from)) return unseen_.push_back(during);
  flush();
  next_.add_unseen(during);
}

void WaitJoiner::note_running(Nanos now_ns) {
  if (held_ && !can_go_on_at(now_ns)) flush();
}

void WaitJoiner::flush() {
  if (!held_) return;
  next_.add(std::move(*held_));
  held_.reset();
  for (const TimeRange unseen : std::exchange(unseen_, {})) next_.add_unseen(unseen);
}

}  // namespace cs::record
