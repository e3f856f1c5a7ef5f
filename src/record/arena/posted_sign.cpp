#include "record/arena/posted_sign.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace cs::record {

using cyclescope::layout::Signpost;

namespace {

bool leads_somewhere(const Signpost& signpost) {
  struct stat file {};
  return stat(fmt::format("/proc/{}/fd/{}", signpost.pid, signpost.fd).c_str(), &file) == 0 &&
         signpost.fits(file.st_ino);
}

// Root in a container may lack the right to touch another user's limits, but not that to be this user. The
// bare system calls change only this thread, and only its real ids.
bool swap_limit(pid_t pid, const rlimit* wanted, rlimit* found) {
  if (prlimit(pid, Signpost::resource, wanted, found) == 0) return true;
  const std::optional<Owner> owner = errno == EPERM && geteuid() == 0 ? Owner::of(pid) : std::nullopt;
  if (!owner) return false;
  const Owner own{getuid(), getgid()};
  const auto become = [](Owner other) {
    return syscall(SYS_setresgid, other.group, -1, -1) == 0 &&
           syscall(SYS_setresuid, other.user, -1, -1) == 0;
  };
  const bool is_done = become(*owner) && prlimit(pid, Signpost::resource, wanted, found) == 0;
  become(own);
  return is_done;
}

}  // namespace

PostedSign::PostedSign(pid_t pid, Signpost signpost) : pid_(pid) {
  rlimit limit{};
  if (signpost.fd >= 1 << Signpost::fd_bits || !swap_limit(pid, nullptr, &limit)) return;
  // One that points to our own arena is that of an earlier recorder, which was killed.
  const std::optional<Signpost> found = Signpost::in(limit.rlim_cur);
  if (found && !found->fits(signpost.inode) && leads_somewhere(*found)) return;
  const std::optional<Owner> owner = Owner::of(pid);
  if (signpost.pid == getpid() && geteuid() == 0 && owner && owner->user != 0) {
    if (const std::optional<pid_t> deputy = deputy_.emplace(*owner, signpost.fd).pid())
      signpost = {*deputy, Deputy::held_fd, signpost.inode};
  }
  posted_ = signpost.as_limit();
  const rlimit posted{posted_, limit.rlim_max};
  if (swap_limit(pid, &posted, nullptr)) before_ = found ? limit.rlim_max : limit.rlim_cur;
  can_be_followed_ = before_ && owner == Owner::of(signpost.pid);
}

PostedSign::~PostedSign() {
  rlimit limit{};
  if (!before_ || !swap_limit(pid_, nullptr, &limit) || limit.rlim_cur != posted_) return;
  limit.rlim_cur = *before_;
  swap_limit(pid_, &limit, nullptr);
}

}  // namespace cs::record
