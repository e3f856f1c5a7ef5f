// What a futex is part of, and who holds that, by the layouts of the GNU C library.
#pragma once

#include "kernel/thread_files.hpp"
#include "model/waits.hpp"

namespace cs::record {

struct Lock {
  WaitKind kind = WaitKind::futex;
  std::uint64_t address = 0;  // where it starts, if that is known, and else that of the futex
  pid_t joined = 0;

  // `functions` are those of the C library on the waiter's stack, the innermost first.
  static Lock awaited_by(const kernel::BlockedAt& futex_call, std::span<const std::string> functions);

  [[nodiscard]] bool has_a_holder() const {
    return kind == WaitKind::mutex || kind == WaitKind::rwlock || kind == WaitKind::join ||
           kind == WaitKind::gil;
  }
  // The holder's id in the process's own PID namespace. It is 0 while readers hold a rwlock, and for a moment
  // as a mutex or the GIL changes hands. `tid` is any thread of the process.
  [[nodiscard]] pid_t read_holder(pid_t tid) const;
};

}  // namespace cs::record
