// The process between the recorder and a command that is recorded with --wait-all. It adopts the command's
// orphans, so it knows when the last descendant has exited.
//
// The recorder cannot adopt them itself: in the dashboard it would get the orphans of every other child too,
// and could not tell them apart.
#pragma once

#include "base/file_descriptor.hpp"

#include <sys/resource.h>
#include <sys/types.h>

#include <optional>

namespace cs::record {

struct Exit {
  int status = 0;  // 128 + N after signal N
  int signal = 0;
  rusage usage{};
  std::optional<int> last_status;  // of the last descendant, if that outlived the command
  bool is_known = true;            // false if the reaper was killed; the command may then run on
};

class Reaper {
 public:
  // Throws Error.
  Reaper();
  // Ends the reaper. Processes that are still running go to its own reaper, such as init.
  ~Reaper();
  Reaper(const Reaper&) = delete;
  Reaper& operator=(const Reaper&) = delete;

  // Like fork, but the new process is a child of the reaper. Call it once.
  pid_t fork_command();

  [[nodiscard]] pid_t pid() const { return pid_; }
  // Becomes readable when there is an `exit`.
  [[nodiscard]] int exit_fd() const { return line_.get(); }
  // The command's status and the usage of the whole family, once all of it has ended.
  [[nodiscard]] std::optional<Exit> exit() const;

 private:
  FileDescriptor line_;
  FileDescriptor reapers_line_;
  pid_t pid_ = 0;
};

}  // namespace cs::record
