// Notices a family's new processes within milliseconds, from the ids that the kernel has given out.
#pragma once

#include "base/time.hpp"
#include "kernel/proc_file.hpp"

#include <sys/types.h>

#include <map>
#include <set>

namespace cs::record {

class Newcomers {
 public:
  // Those that started in the last second or so, and are due for a look. The looks at each grow rarer.
  std::vector<pid_t> due(const std::set<pid_t>& family, Nanos now_ns);
  // Whether more are likely to come.
  [[nodiscard]] bool are_coming(Nanos now_ns) const { return now_ns - latest_seen_ns_ < 2 * second; }

 private:
  struct Newcomer {
    Nanos seen_ns = 0;
    Nanos due_ns = 0;
  };
  pid_t read_latest_id();

  kernel::ProcFile load_{"/proc/loadavg"};
  pid_t latest_id_ = read_latest_id();
  Nanos latest_seen_ns_ = 0;
  std::map<pid_t, Newcomer> young_;
};

}  // namespace cs::record
