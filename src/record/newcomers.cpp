#include "record/newcomers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace cs::record {

pid_t Newcomers::read_latest_id() {
  return static_cast<pid_t>(kernel::number_at(load_.read(), 4).value_or(0));
}

std::vector<pid_t> Newcomers::due(const std::set<pid_t>& family, Nanos now_ns) {
  constexpr pid_t most_ids = 256;
  const pid_t before = std::exchange(latest_id_, read_latest_id());
  // Ids wrap around.
  for (pid_t pid = std::max(latest_id_ - most_ids, before <= latest_id_ ? before : 0) + 1; pid <= latest_id_;
       ++pid) {
    const std::string stat = kernel::read_file(fmt::format("/proc/{}/stat", pid));
    const auto parent = static_cast<pid_t>(kernel::stat_field(stat, 4).value_or(0));
    // A thread's exit signal is -1, which is not read as a number.
    const bool is_process = kernel::stat_field(stat, 38).has_value();
    if (is_process && (family.contains(parent) || young_.contains(parent))) {
      young_[pid] = {now_ns, now_ns};
      latest_seen_ns_ = now_ns;
    }
  }
  std::erase_if(young_, [now_ns](const auto& entry) { return now_ns - entry.second.seen_ns > 2 * second; });
  std::vector<pid_t> pids;
  for (auto& [pid, newcomer] : young_) {
    if (newcomer.due_ns > now_ns) continue;
    newcomer.due_ns = now_ns + (now_ns - newcomer.seen_ns) / 2;
    pids.push_back(pid);
  }
  return pids;
}

}  // namespace cs::record
