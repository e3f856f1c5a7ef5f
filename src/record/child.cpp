#include "record/child.hpp"

#include "base/environment.hpp"
#include "counters/counter_set.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>
#include <thread>

namespace cs::record {
namespace {

FileDescriptor open_directory(const std::filesystem::path& path) {
  if (path.empty()) return {};
  FileDescriptor directory(open(path.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (!directory) throw Error("cannot run in the folder '{}': {}", path.string(), describe_errno(errno));
  return directory;
}

// With SIGCHLD ignored, the kernel would throw the child's status away. Returns whether it was ignored.
bool stop_ignoring_children() {
  static const bool was_ignored = [] {
    struct sigaction action {};
    return sigaction(SIGCHLD, nullptr, &action) == 0 && action.sa_handler == SIG_IGN &&
           signal(SIGCHLD, SIG_DFL) == SIG_IGN;
  }();
  return was_ignored;
}

}  // namespace

Child::Child(const Options& options, int inherited_fd) : program_(options.command.at(0)) {
  std::vector<std::string> words = options.command;
  std::vector<std::string> variables = environment_with(options.environment);
  const std::vector<char*> arguments = pointers_to(words);
  std::vector<char*> environment = pointers_to(variables);
  const FileDescriptor directory = open_directory(options.directory);
  const FileDescriptor nothing(options.output_fd < 0 ? -1 : open("/dev/null", O_RDONLY | O_CLOEXEC));
  const rlimit descriptor_limit = counters::raise_descriptor_limit();
  const bool ignore_children = stop_ignoring_children();

  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw Error("cannot start a process: {}", describe_errno(errno));
  line_ = FileDescriptor(ends[0]);
  const FileDescriptor childs_line(ends[1]);
  pid_ = options.wait_all ? reaper_.emplace().fork_command() : fork();
  if (pid_ < 0) throw Error("cannot start a process: {}", describe_errno(errno));
  if (pid_ > 0) {
    if (reaper_) folder_ = open_directory(fmt::format("/proc/{}", pid_));
    return;
  }

  // Other threads may have held locks at the fork, so from here on the child makes only system calls.
  close(line_.get());
  if (options.output_fd >= 0) {
    dup2(nothing.get(), STDIN_FILENO);
    dup2(options.output_fd, STDOUT_FILENO);
    dup2(options.error_fd >= 0 ? options.error_fd : options.output_fd, STDERR_FILENO);
  }
  if (inherited_fd >= 0) fcntl(inherited_fd, F_SETFD, 0);
  if (ignore_children) signal(SIGCHLD, SIG_IGN);
  setrlimit(RLIMIT_NOFILE, &descriptor_limit);
  environ = environment.data();
  char go = 0;
  if (read(childs_line.get(), &go, 1) == 1 && (!directory || fchdir(directory.get()) == 0)) {
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
    execvp(arguments[0], arguments.data());
  }
  const int error = errno;
  ::send(childs_line.get(), &error, sizeof error, MSG_NOSIGNAL);
  _exit(127);
}

Child::~Child() {
  if (reaper_ && reaper_->exit()) return;  // If the reaper was killed, the command runs on.
  kill();
  while (!reaper_ && waitpid(pid_, nullptr, WNOHANG) == 0 && !is_overdue())
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

void Child::run() {
  ::send(line_.get(), "g", 1, MSG_NOSIGNAL);
  int error = 0;
  while (recv(line_.get(), &error, sizeof error, MSG_WAITALL) < 0 && errno == EINTR) {
  }
  line_ = {};
  if (error == 0) return;
  const bool missing = error == ENOENT;
  throw LaunchError(missing ? 127 : 126, fmt::format("cannot run '{}': {}", program_,
                                                     missing && program_.find('/') == std::string::npos
                                                         ? "there is no such command on the PATH"
                                                         : describe_errno(error)));
}

std::optional<Exit> Child::exit() const {
  if (reaper_) return reaper_->exit();
  siginfo_t info{};
  Exit result;
  // Only the raw system call gives the usage without reaping the child. The C library's waitid leaves it out.
  if (syscall(SYS_waitid, P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT, &result.usage) != 0 ||
      info.si_pid == 0)
    return std::nullopt;
  result.signal = info.si_code == CLD_EXITED ? 0 : info.si_status;
  result.status = result.signal == 0 ? info.si_status : 128 + result.signal;
  return result;
}

bool Child::is_reaped() const { return reaper_ && faccessat(folder_.get(), "stat", F_OK, 0) != 0; }

void Child::send(int signal) const {
  if (!is_reaped()) ::kill(pid_, signal);
}

void Child::kill() {
  send(SIGKILL);
  if (!killed_at_) killed_at_ = std::chrono::steady_clock::now();
}

bool Child::is_overdue() const {
  return killed_at_ && std::chrono::steady_clock::now() - *killed_at_ >= std::chrono::seconds(1);
}

}  // namespace cs::record
