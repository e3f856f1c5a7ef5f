// A launched command.
#pragma once

#include "base/error.hpp"
#include "base/file_descriptor.hpp"
#include "record/options.hpp"
#include "record/reaper.hpp"

#include <chrono>

namespace cs::record {

// The exit status of `record` when cyclescope itself has failed.
inline constexpr int own_failure = 125;

// The command could not be run. The status is 126 or 127, as with env.
class LaunchError : public Error {
 public:
  LaunchError(int status, const std::string& message) : Error(message), status_(status) {}
  [[nodiscard]] int status() const { return status_; }

 private:
  int status_;
};

class Child {
 public:
  // Forks, and holds the child back until `run`, so that counters can be opened on it first. The child keeps
  // `inherited_fd` open, if there is one.
  Child(const Options& options, int inherited_fd);
  // Kills the child if it is still there, and waits for it until `is_overdue`.
  ~Child();
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  // Returns once the command has been executed. Throws LaunchError.
  void run();

  [[nodiscard]] pid_t pid() const { return pid_; }
  // The child's parent under `wait_all`, and otherwise null.
  [[nodiscard]] const Reaper* reaper() const { return reaper_ ? &*reaper_ : nullptr; }
  // Whether the child has ended, and its descendants stand in for it.
  [[nodiscard]] bool is_reaped() const;

  // Says how the child ended, if it has. It stays a zombie while this object lives, so its id cannot go to
  // another process. With a reaper, it says nothing until the last descendant has ended too.
  [[nodiscard]] std::optional<Exit> exit() const;
  void send(int signal) const;

  void kill();
  // Whether a second has passed since `kill`. A process that is stuck in the kernel, or is now another
  // user's, may never end.
  [[nodiscard]] bool is_overdue() const;

 private:
  std::string program_;
  std::optional<Reaper> reaper_;
  pid_t pid_ = 0;
  FileDescriptor
      folder_;  // in /proc, with a reaper. It stays with the child, even if the id goes to another.
  FileDescriptor line_;
  std::optional<std::chrono::steady_clock::time_point> killed_at_;
};

}  // namespace cs::record
