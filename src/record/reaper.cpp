#include "record/reaper.hpp"

#include "base/error.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

namespace cs::record {
namespace {

// It uses neither read nor write, which would add to the family's counts of bytes.
[[noreturn]] void reap_all(pid_t command, int line) {
  struct sigaction wake {};
  wake.sa_handler = [](int /*signal*/) {};
  sigaction(SIGCHLD, &wake, nullptr);
  sigset_t all_but_children;
  sigfillset(&all_but_children);
  sigdelset(&all_but_children, SIGCHLD);

  Exit exit;
  pollfd hang_up{line, POLLIN, 0};
  while (true) {
    int status = 0;
    const pid_t ended = waitpid(-1, &status, WNOHANG | __WALL);
    if (ended < 0) break;
    if (ended == 0) {
      if (ppoll(&hang_up, 1, nullptr, &all_but_children) > 0) _exit(0);
      continue;
    }
    const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    exit.last_status = signal == 0 ? WEXITSTATUS(status) : 128 + signal;
    if (ended == command) {
      exit = {.status = exit.last_status.value_or(0), .signal = signal};
      command = 0;  // Its id may be used again.
    }
  }
  getrusage(RUSAGE_CHILDREN, &exit.usage);
  send(line, &exit, sizeof exit, MSG_NOSIGNAL);
  // Its files in /proc hold the family's counts, and have yet to be read for the last time.
  while (poll(&hang_up, 1, -1) <= 0) {
  }
  _exit(0);
}

}  // namespace

Reaper::Reaper() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw Error("cannot start a process: {}", describe_errno(errno));
  line_ = FileDescriptor(ends[0]);
  reapers_line_ = FileDescriptor(ends[1]);
}

Reaper::~Reaper() {
  if (pid_ <= 0) return;
  kill(pid_, SIGKILL);
  while (waitpid(pid_, nullptr, 0) < 0 && errno == EINTR) {
  }
}

pid_t Reaper::fork_command() {
  pid_ = fork();
  if (pid_ < 0) return -1;
  if (pid_ > 0) {
    reapers_line_ = {};
    pid_t command = -ECHILD;
    while (recv(line_.get(), &command, sizeof command, 0) < 0 && errno == EINTR) {
    }
    if (command < 0) errno = -command;
    return std::max(command, -1);
  }

  // Other threads may have held locks at the fork, so from here on the reaper makes only system calls. The
  // keyboard's signals reach it too, and are not meant for it.
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, nullptr);
  const pid_t command = prctl(PR_SET_CHILD_SUBREAPER, 1) == 0 ? fork() : -1;
  if (command == 0) return 0;
  const pid_t answer = command > 0 ? command : -errno;
  prctl(PR_SET_NAME, "cs-reaper");
  // Whoever waits for the end of one of the recorder's pipes or locks must not have to wait for the reaper.
  const int line = dup2(reapers_line_.get(), 0);
  closefrom(line + 1);
  send(line, &answer, sizeof answer, MSG_NOSIGNAL);
  reap_all(command, line);
}

std::optional<Exit> Reaper::exit() const {
  Exit exit{.is_known = false};
  if (recv(line_.get(), &exit, sizeof exit, MSG_PEEK | MSG_DONTWAIT) < 0) return std::nullopt;
  return exit;
}

}  // namespace cs::record
