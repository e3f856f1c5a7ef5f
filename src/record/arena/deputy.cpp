#include "record/arena/deputy.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <grp.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

namespace cs::record {
namespace {

// The user may look into the deputy, so it is a fresh program that has none of our memory, variables or other
// descriptors. `cat` lives until its input ends. It returns only if it fails.
void become_deputy(Owner owner, int input, int held) {
  const int high_input = fcntl(input, F_DUPFD_CLOEXEC, Deputy::held_fd + 1);
  const int high_held = fcntl(held, F_DUPFD_CLOEXEC, Deputy::held_fd + 1);
  if (dup2(high_input, STDIN_FILENO) < 0 || dup2(high_input, STDOUT_FILENO) < 0 ||
      dup2(high_input, STDERR_FILENO) < 0 || dup2(high_held, Deputy::held_fd) < 0 ||
      close_range(Deputy::held_fd + 1, ~0U, CLOSE_RANGE_CLOEXEC) != 0 || setsid() < 0 || chdir("/") != 0 ||
      setgroups(0, nullptr) != 0 || setgid(owner.group) != 0 || setuid(owner.user) != 0)
    return;
  const std::array<char*, 1> no_variables{};
  execle("/bin/cat", "cat", nullptr, no_variables.data());
}

}  // namespace

std::optional<Owner> Owner::of(pid_t pid) {
  struct stat folder {};
  if (stat(fmt::format("/proc/{}", pid).c_str(), &folder) != 0) return std::nullopt;
  return Owner{folder.st_uid, folder.st_gid};
}

Deputy::Deputy(Owner owner, int fd) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return;
  const FileDescriptor input(ends[0]);
  lifeline_ = FileDescriptor(ends[1]);
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return;
  const FileDescriptor failure(ends[0]);
  FileDescriptor failing(ends[1]);
  pid_ = fork();
  if (pid_ == 0) {
    const int high_failing = fcntl(failing.get(), F_DUPFD_CLOEXEC, held_fd + 1);
    become_deputy(owner, input.get(), fd);
    _exit(write(high_failing, "!", 1) == 1 ? 1 : 2);
  }
  failing = {};
  char sign = 0;
  is_running_ = pid_ > 0 && read(failure.get(), &sign, 1) == 0;
}

Deputy::~Deputy() {
  if (pid_ > 0 && kill(pid_, SIGKILL) == 0) waitpid(pid_, nullptr, 0);
}

}  // namespace cs::record
