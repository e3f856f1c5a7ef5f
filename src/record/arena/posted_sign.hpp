// A signpost in an attached process's limits, which leads the programs that it starts to our arena.
#pragma once

#include "probe/core/signpost.hpp"
#include "record/arena/deputy.hpp"

namespace cs::record {

class PostedSign {
 public:
  // It posts nothing if we may not set the process's limits, or if another recorder's signpost is there.
  PostedSign(pid_t pid, cyclescope::layout::Signpost signpost);
  // Puts the limit back, unless something else has changed it.
  ~PostedSign();
  PostedSign(const PostedSign&) = delete;
  PostedSign& operator=(const PostedSign&) = delete;

  // Whether it was posted, and leads to a process that the children may look into.
  [[nodiscard]] bool can_be_followed() const { return can_be_followed_; }

 private:
  pid_t pid_;
  std::optional<Deputy> deputy_;  // what the signpost leads to, if ours is closed to the process's user
  rlim_t posted_ = 0;
  std::optional<rlim_t> before_;
  bool can_be_followed_ = false;
};

}  // namespace cs::record
