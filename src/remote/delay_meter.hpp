// How long things take to cross a link. ssh and the network hold megabytes, so on a slow link the far side
// can have sent everything while we are still minutes behind. Only its clock, in the heartbeats, shows that.
#pragma once

#include "base/time.hpp"

#include <algorithm>
#include <optional>

namespace cs::remote {

inline constexpr Nanos heartbeat_interval_ns = 500 * millisecond;

class DelayMeter {
 public:
  // The two clocks may have any origins.
  void note_heartbeat(Nanos sent_ns, Nanos now_ns) {
    // One clock may gain on the other, and over a week that would pass for a delay.
    const Nanos most_drift_ns = (now_ns - heard_ns_) / 1000;
    const Nanos offset_ns = now_ns - sent_ns;
    least_offset_ns_ = least_offset_ns_ ? std::min(*least_offset_ns_ + most_drift_ns, offset_ns) : offset_ns;
    sent_ns_ = sent_ns;
    heard_ns_ = now_ns;
  }

  // How long the next heartbeat is overdue, measured against the quickest one so far.
  [[nodiscard]] Nanos delay_ns(Nanos now_ns) const {
    if (!least_offset_ns_) return 0;
    return std::max<Nanos>(now_ns - (sent_ns_ + *least_offset_ns_) - heartbeat_interval_ns, 0);
  }

 private:
  std::optional<Nanos> least_offset_ns_;
  Nanos sent_ns_ = 0;
  Nanos heard_ns_ = 0;
};

}  // namespace cs::remote
