// The kernel's records show a thread as on its CPU while the hypervisor has taken that CPU away. This says
// when that may have happened.
#pragma once

#include "model/machine_load.hpp"
#include "query/durations.hpp"

namespace cs::query {

class Steals {
 public:
  explicit Steals(Session& session);

  // "may include steal: ...", if steal could be half of the excess of a call that seemed to run. Otherwise it
  // is empty.
  [[nodiscard]] std::string doubt_about(TimeRange call, Nanos excess_ns) const;

  // Whether a CPU clock that falls short of a call with no context switch shows steal.
  [[nodiscard]] bool are_on_clocks() const { return are_on_clocks_; }

 private:
  std::vector<Steal> steals_;
  double share_;
  bool are_on_clocks_;
};

}  // namespace cs::query
