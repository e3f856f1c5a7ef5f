// The processes that decide how long a recording lasts: a launched command, an attached process, or both.
#pragma once

#include "kernel/proc_file.hpp"
#include "record/child.hpp"
#include "record/family.hpp"

#include <array>
#include <chrono>
#include <map>
#include <memory>
#include <set>

namespace cs::record {

class Program {
 public:
  // A command is forked, and held back until `start`. Throws Error.
  Program(const Options& options, int inherited_fd);

  void start();

  // The process that is counted, or 0 for the machine.
  [[nodiscard]] pid_t pid() const { return attached_pid_.value_or(counts_child_ ? child_->pid() : 0); }

  // Descriptors that become readable when one of the processes ends. They are -1 on kernels before 5.3.
  [[nodiscard]] std::array<int, 2> exit_fds() const { return {child_fd_.get(), attached_fd_.get()}; }

  // Under `wait_all`, the command has not ended until its last descendant has.
  [[nodiscard]] std::optional<Exit> command_exit() const { return child_ ? child_->exit() : std::nullopt; }
  bool attached_has_ended();
  // Under `wait_all`, whether the command's own process has exited.
  [[nodiscard]] bool follows_daemons() const { return child_ && child_->is_reaped(); }
  // How many descendants outlive the command. `offspring` are those seen so far.
  [[nodiscard]] int count_left_running(const std::set<pid_t>& offspring) const;

  // An attached process is never signalled. While this follows daemons, they get SIGINT, and no other signal.
  void send_to_command(int signal) const;
  // For a signal that the keyboard has sent to our own process group.
  void send_to_daemons_in_other_groups(int signal) const;

  // Sends SIGTERM to the command and to its descendants that are still in its process group, and SIGKILL 2 s
  // later. `offspring` are the descendants seen so far, whose parents may have gone. The caller repeats the
  // call until it returns true, which is once they have all ended, or a second after SIGKILL. Under
  // `wait_all` the process group does not matter.
  bool terminate(const std::set<pid_t>& offspring);

 private:
  void find_descendants(std::set<pid_t> family);

  std::unique_ptr<Child> child_;
  bool counts_child_;
  std::optional<pid_t> attached_pid_;
  Inheritance inheritance_;
  std::optional<kernel::ProcFile> attached_stat_;
  FileDescriptor child_fd_;
  FileDescriptor attached_fd_;

  // The descendants that are being terminated. An open stat file stays with its process, even if the id goes
  // to another.
  std::map<pid_t, kernel::ProcFile> doomed_;
  bool killed_ = false;
  std::optional<std::chrono::steady_clock::time_point> kill_at_;
};

}  // namespace cs::record
