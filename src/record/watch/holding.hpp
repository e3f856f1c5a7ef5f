// Who has held a lock during one wait for it, from looks now and then.
#pragma once

#include "model/waits.hpp"

namespace cs::record {

class Holding {
 public:
  // `holder` is empty if nobody that we can name holds it.
  void note(std::optional<ThreadId> holder, Nanos wait_start_ns, Nanos now_ns) {
    if (latest_ && latest_->thread == holder) {
      latest_->during.to = now_ns;
      return;
    }
    if (latest_ && latest_->during.length() > longest_.during.length()) longest_ = *latest_;
    const Nanos from_ns = std::exchange(has_looked_, true) ? now_ns : wait_start_ns;
    latest_ = holder ? std::optional(Holder{*holder, {from_ns, now_ns}}) : std::nullopt;
  }

  [[nodiscard]] bool has_looked() const { return has_looked_; }
  [[nodiscard]] std::optional<ThreadId> latest() const {
    return latest_ ? std::optional(latest_->thread) : std::nullopt;
  }

  // The thread that held it for most of the wait, if any did.
  [[nodiscard]] std::optional<Holder> of(TimeRange wait) const {
    Holder most = longest_;
    if (latest_ && wait.to - latest_->during.from > most.during.length())
      most = {latest_->thread, {latest_->during.from, wait.to}};
    most.during = most.during.within(wait);
    return 2 * most.during.length() > wait.length() ? std::optional(most) : std::nullopt;
  }

 private:
  std::optional<Holder> latest_;
  Holder longest_{{}, {0, 0}};
  bool has_looked_ = false;
};

}  // namespace cs::record
