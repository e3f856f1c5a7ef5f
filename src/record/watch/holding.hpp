// Who has held a lock during one wait for it, from looks now and then.
#pragma once

#include "model/waits.hpp"

#include <utility>

namespace cs::record {

class Holding {
 public:
  // `holder` is empty if nobody that we can name holds it. It is taken to go on holding until `next_look_ns`,
  // and the first is taken to have held since `earliest_ns`.
  void note(std::optional<ThreadId> holder, Nanos earliest_ns, Nanos now_ns, Nanos next_look_ns) {
    trusted_for_ns_ = next_look_ns - now_ns;
    if (latest_ && latest_->thread == holder) {
      latest_->during.to = now_ns;
      return;
    }
    if (latest_ && latest_->during.length() > longest_.during.length()) longest_ = *latest_;
    const Nanos from_ns = std::exchange(has_looked_, true) ? now_ns : earliest_ns;
    latest_ = holder ? std::optional(Holder{*holder, {from_ns, now_ns}}) : std::nullopt;
  }

  // A thread cannot let go while it is blocked.
  void note_blocked(ThreadId thread, TimeRange during) {
    if (latest_ && latest_->thread == thread && latest_->during.to >= during.from)
      latest_->during.to = std::max(latest_->during.to, during.to);
  }

  [[nodiscard]] bool has_looked() const { return has_looked_; }

  // The thread that held it for most of the wait, if any did. A waiter that has been woken may wait long for
  // a CPU, and what the holder does by then has nothing to do with the lock.
  [[nodiscard]] std::optional<Holder> of(TimeRange wait) const {
    Holder most = longest_;
    if (latest_ && latest_->during.length() + trusted_for_ns_ > most.during.length())
      most = {latest_->thread, {latest_->during.from, latest_->during.to + trusted_for_ns_}};
    most.during = most.during.within(wait);
    return 2 * most.during.length() > wait.length() ? std::optional(most) : std::nullopt;
  }

 private:
  std::optional<Holder> latest_;
  Holder longest_{{}, {0, 0}};
  Nanos trusted_for_ns_ = 0;
  bool has_looked_ = false;
};

}  // namespace cs::record
