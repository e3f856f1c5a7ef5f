// SPDX-License-Identifier: MIT
//
// How the children of an attached process find the recorder's arena. A recorder cannot change that process's
// environment, but it can set one of its limits, and children inherit those too. Linux has not enforced
// RLIMIT_LOCKS since 2.4.25, so that one is free to carry a message.
#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include <cstdint>
#include <optional>

namespace cyclescope::layout {

// Points to /proc/PID/fd/FD. It outlives a recorder that is killed, so it has to be checked.
struct Signpost {
  static constexpr auto resource = RLIMIT_LOCKS;
  static constexpr unsigned fd_bits = 14;

  pid_t pid = 0;
  int fd = 0;
  ino_t inode = 0;  // only its low bits are carried

  static constexpr std::optional<Signpost> in(std::uint64_t limit) {
    if (limit >> mark_shift != mark) return std::nullopt;
    return Signpost{static_cast<pid_t>(low(limit >> pid_shift, pid_bits)),
                    static_cast<int>(low(limit >> inode_bits, fd_bits)), low(limit, inode_bits)};
  }

  [[nodiscard]] constexpr std::uint64_t as_limit() const {
    return mark << mark_shift | low(static_cast<std::uint64_t>(pid), pid_bits) << pid_shift |
           low(static_cast<std::uint64_t>(fd), fd_bits) << inode_bits | low(inode, inode_bits);
  }

  [[nodiscard]] constexpr bool fits(ino_t found) const { return low(found ^ inode, inode_bits) == 0; }

 private:
  static constexpr std::uint64_t low(std::uint64_t number, unsigned bits) { return number % (1ULL << bits); }

  static constexpr std::uint64_t mark = 'C';
  static constexpr unsigned inode_bits = 20;
  static constexpr unsigned pid_bits = 22;
  static constexpr unsigned pid_shift = inode_bits + fd_bits;
  static constexpr unsigned mark_shift = pid_shift + pid_bits;
};

}  // namespace cyclescope::layout
