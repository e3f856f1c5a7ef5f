// A process of another user's that holds one of our descriptors, so that this user's programs can open it
// through /proc. It takes root to start one.
#pragma once

#include "base/file_descriptor.hpp"

#include <sys/types.h>

#include <optional>

namespace cs::record {

struct Owner {
  uid_t user = 0;
  gid_t group = 0;

  // Empty if the process has gone.
  static std::optional<Owner> of(pid_t pid);
  bool operator==(const Owner&) const = default;
};

class Deputy {
 public:
  static constexpr int held_fd = 3;

  // It is gone with this object, and with this process.
  Deputy(Owner owner, int fd);
  ~Deputy();
  Deputy(const Deputy&) = delete;
  Deputy& operator=(const Deputy&) = delete;

  // Empty if it could not be started.
  [[nodiscard]] std::optional<pid_t> pid() const { return is_running_ ? std::optional(pid_) : std::nullopt; }

 private:
  FileDescriptor lifeline_;
  pid_t pid_ = -1;
  bool is_running_ = false;
};

}  // namespace cs::record
