#include "record/program.hpp"

#include <fcntl.h>
#include <sys/syscall.h>

#include <csignal>

namespace cs::record {
namespace {

FileDescriptor exit_fd_of(pid_t pid) {
  return FileDescriptor(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
}

void check_attachable(pid_t pid) {
  const std::string status = kernel::read_file(fmt::format("/proc/{}/status", pid));
  if (status.empty()) throw Error("there is no process {}", pid);
  const std::uint64_t process = kernel::number_at(kernel::value_of(status, "Tgid"), 0).value_or(0);
  if (process != static_cast<std::uint64_t>(pid))
    throw Error("{} is a thread; attach to its process, {}", pid, process);
  if (pid == getpid()) throw Error("cyclescope cannot attach to itself");
  if (has_ended(kernel::read_file(fmt::format("/proc/{}/stat", pid))))
    throw Error("process {} has ended", pid);
  if (access(fmt::format("/proc/{}/fd", pid).c_str(), R_OK) != 0) {
    throw Error("cannot attach to process {}: it belongs to another user, or forbids being inspected", pid);
  }
}

}  // namespace

Program::Program(const Options& options, int inherited_fd)
    : counts_child_(options.records_command()),
      attached_pid_(options.pid),
      inheritance_(options, inherited_fd) {
  if (options.wait_all && !counts_child_)
    throw Error("--wait-all follows a command that cyclescope launches, so it cannot go with -p or -a");
  if (options.pid) {
    check_attachable(*options.pid);
    attached_stat_.emplace(fmt::format("/proc/{}/stat", *options.pid));
    attached_fd_ = exit_fd_of(*options.pid);
  }
  if (!options.command.empty()) {
    child_ = std::make_unique<Child>(options, inherited_fd);
    const Reaper* reaper = child_->reaper();
    child_fd_ = reaper != nullptr ? FileDescriptor(fcntl(reaper->exit_fd(), F_DUPFD_CLOEXEC, 0))
                                  : exit_fd_of(child_->pid());
  }
}

void Program::start() {
  if (child_) child_->run();
}

bool Program::attached_has_ended() { return attached_stat_ && has_ended(attached_stat_->read()); }

void Program::send_to_command(int signal) const {
  if (!child_) return;
  if (signal != SIGINT || !follows_daemons()) return child_->send(signal);
  for (const pid_t pid : children_of(child_->reaper()->pid())) kill(pid, signal);
}

void Program::send_to_daemons_in_other_groups(int signal) const {
  if (signal != SIGINT || !follows_daemons()) return;
  for (const pid_t pid : children_of(child_->reaper()->pid())) {
    if (getpgid(pid) != getpgrp()) kill(pid, signal);
  }
}

int Program::count_left_running(const std::set<pid_t>& offspring) const {
  return counts_child_ && child_->reaper() == nullptr ? inheritance_.count_heirs(child_->pid(), offspring)
                                                      : 0;
}

void Program::find_descendants(std::set<pid_t> family) {
  if (!counts_child_) return;
  if (const Reaper* reaper = child_->reaper()) {
    for (const pid_t pid : with_descendants({reaper->pid()})) {
      if (pid != reaper->pid() && (pid != child_->pid() || child_->is_reaped()))
        doomed_.try_emplace(pid, fmt::format("/proc/{}/stat", pid));
    }
    return;
  }
  family.insert(child_->pid());
  for (const auto& [pid, stat] : doomed_) family.insert(pid);
  const pid_t group = getpgid(child_->pid());
  for (const pid_t pid : with_descendants(std::move(family))) {
    // A daemon that the command started has left the group, and is meant to outlive it.
    if (pid != child_->pid() && getpgid(pid) == group)
      doomed_.try_emplace(pid, fmt::format("/proc/{}/stat", pid));
  }
}

bool Program::terminate(const std::set<pid_t>& offspring) {
  if (!child_) return true;
  for (auto process = doomed_.begin(); process != doomed_.end();)
    process = has_ended(process->second.read()) ? doomed_.erase(process) : std::next(process);
  const auto now = std::chrono::steady_clock::now();
  if (!kill_at_) {
    kill_at_ = now + std::chrono::seconds(2);
    find_descendants(offspring);
    child_->send(SIGTERM);
    for (const auto& [pid, stat] : doomed_) kill(pid, SIGTERM);
  } else if (now >= *kill_at_ && !std::exchange(killed_, true)) {
    find_descendants(offspring);
    child_->kill();
    for (const auto& [pid, stat] : doomed_) kill(pid, SIGKILL);
  }
  return (child_->exit() && doomed_.empty()) || child_->is_overdue();
}

}  // namespace cs::record
