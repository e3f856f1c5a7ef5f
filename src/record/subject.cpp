#include "record/subject.hpp"

#include <sys/syscall.h>

#include <csignal>

namespace cs::record {
namespace {

using counters::stat_field;

FileDescriptor exit_fd_of(pid_t pid) {
  return FileDescriptor(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
}

// A main thread that has left before the others is a zombie too.
bool has_ended(std::string_view stat) {
  return stat.empty() || (counters::is_zombie(stat) && stat_field(stat, 20) <= 1U);
}

void check_attachable(pid_t pid) {
  const std::string status = counters::read_file(fmt::format("/proc/{}/status", pid));
  if (status.empty()) throw Error("there is no process {}", pid);
  const std::uint64_t process = counters::number_at(counters::value_of(status, "Tgid"), 0).value_or(0);
  if (process != static_cast<std::uint64_t>(pid))
    throw Error("{} is a thread; attach to its process, {}", pid, process);
  if (pid == getpid()) throw Error("cyclescope cannot attach to itself");
  if (has_ended(counters::read_file(fmt::format("/proc/{}/stat", pid))))
    throw Error("process {} has ended", pid);
  if (access(fmt::format("/proc/{}/fd", pid).c_str(), R_OK) != 0) {
    throw Error("cannot attach to process {}: it belongs to another user, or forbids being inspected", pid);
  }
}

}  // namespace

Subject::Subject(const Options& options, int inherited_fd)
    : counts_child_(options.records_command()), attached_pid_(options.pid) {
  if (options.pid) {
    check_attachable(*options.pid);
    attached_stat_.emplace(fmt::format("/proc/{}/stat", *options.pid));
    attached_fd_ = exit_fd_of(*options.pid);
  }
  if (!options.command.empty()) {
    child_ = std::make_unique<Child>(options, inherited_fd);
    child_fd_ = exit_fd_of(child_->pid());
  }
}

void Subject::start() {
  if (child_) child_->run();
}

bool Subject::attached_has_ended() { return attached_stat_ && has_ended(attached_stat_->read()); }

void Subject::send_to_command(int signal) const {
  if (child_) child_->send(signal);
}

bool Subject::terminate(const std::set<pid_t>& offspring) {
  if (!child_) return true;
  const auto now = std::chrono::steady_clock::now();
  int signal = kill_at_ && now >= *kill_at_ ? SIGKILL : 0;
  if (!kill_at_) {
    kill_at_ = now + std::chrono::seconds(2);
    signal = SIGTERM;
    const pid_t group = getpgid(child_->pid());
    for (const pid_t pid : offspring) {
      // A daemon that the command started has left the group, and is meant to outlive it.
      if (counts_child_ && pid != child_->pid() && getpgid(pid) == group)
        doomed_.push_back({pid, counters::ProcFile(fmt::format("/proc/{}/stat", pid))});
    }
  }
  doomed_.erase(std::remove_if(doomed_.begin(), doomed_.end(),
                               [](Doomed& process) { return has_ended(process.stat.read()); }),
                doomed_.end());
  if (signal != 0) {
    child_->send(signal);
    for (const Doomed& process : doomed_) kill(process.pid, signal);
  }
  return child_->exit() && (doomed_.empty() || signal == SIGKILL);
}

}  // namespace cs::record
