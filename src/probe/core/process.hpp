// SPDX-License-Identifier: MIT
//
// This process's connection to an arena.
#pragma once

#include "layout.hpp"

#include <pthread.h>

#include <cerrno>

namespace cyclescope::probe {

// Connects on first use. Returns the arena, with its pages faulted in, or null while nothing records.
layout::Arena* recording_arena() noexcept;

// For the preloaded library, which connects only once it has something to time. Looking for another copy of
// the probe allocates memory, which is best avoided before any constructor has run.
enum class OtherCopies : std::uint8_t { none, possible };
void connect_to_arena(OtherCopies others) noexcept;

// The probe has this called after fork. A second call does no harm.
void after_fork_in_child() noexcept;

// The inode of this process's PID namespace, or 0 if /proc does not give it.
std::uint32_t pid_namespace() noexcept;

// Whether a call that began at `start` belongs to this recording, and to this process, not its parent.
bool began_in_this_recording(const layout::Arena& arena, std::uint64_t start) noexcept;

// Closes the gate if the recorder died without doing so.
void close_gate_if_abandoned(layout::Arena& arena) noexcept;

inline std::uint64_t now(const layout::Arena& arena) noexcept { return detail::read(arena.header.clock); }

inline void count_loss(layout::Arena& arena, layout::Loss loss, std::uint64_t count = 1) noexcept {
  arena.header.losses[static_cast<std::size_t>(loss)].fetch_add(count, std::memory_order_relaxed);
}

// Restores errno, since a scope may end between a failed call and the line that reads its errno.
class KeepErrno {
 public:
  KeepErrno() = default;
  ~KeepErrno() { errno = saved_; }
  KeepErrno(const KeepErrno&) = delete;
  KeepErrno& operator=(const KeepErrno&) = delete;

 private:
  int saved_ = errno;
};

// Holds off cancellation. A thread that is cancelled must end where it would have without the probe, and not
// in one of our calls to libc.
class NoCancellation {
 public:
  NoCancellation() { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before_); }
  ~NoCancellation() { pthread_setcancelstate(before_, &before_); }
  NoCancellation(const NoCancellation&) = delete;
  NoCancellation& operator=(const NoCancellation&) = delete;

 private:
  int before_ = PTHREAD_CANCEL_ENABLE;
};

}  // namespace cyclescope::probe
