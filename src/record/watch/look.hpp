// One look at a blocked thread: where it is, and what it waits for.
#pragma once

#include "record/watch/locks.hpp"
#include "record/watch/process.hpp"
#include "record/watch/turn_cutter.hpp"

namespace cs::record {

struct Look : SeenWait {
  kernel::BlockedAt at;
  std::optional<Lock> lock;
  // It is a system call that can block several times before it returns, such as a write or an fsync.
  bool may_block_again = false;
};

// The wait's thread and times are left for the caller to fill in.
Look look_at(pid_t tid, const kernel::BlockedAt& at, WatchedProcess& process, Namer& namer, Nanos now_ns);

}  // namespace cs::record
