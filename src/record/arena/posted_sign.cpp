#include "record/arena/posted_sign.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

namespace cs::record {

using cyclescope::layout::Signpost;

namespace {

bool leads_somewhere(const Signpost& signpost) {
  struct stat file {};
  return stat(fmt::format("/proc/{}/fd/{}", signpost.pid, signpost.fd).c_str(), &file) == 0 &&
         signpost.fits(file.st_ino);
}

std::optional<uid_t> owner_of(pid_t pid) {
  struct stat folder {};
  return stat(fmt::format("/proc/{}", pid).c_str(), &folder) == 0 ? std::optional(folder.st_uid)
                                                                  : std::nullopt;
}

}  // namespace

PostedSign::PostedSign(pid_t pid, Signpost signpost) : pid_(pid), posted_(signpost.as_limit()) {
  rlimit limit{};
  if (signpost.fd >= 1 << Signpost::fd_bits || prlimit(pid, Signpost::resource, nullptr, &limit) != 0) return;
  // One that points to our own arena is that of an earlier recorder, which was killed.
  const std::optional<Signpost> found = Signpost::in(limit.rlim_cur);
  if (found && !found->fits(signpost.inode) && leads_somewhere(*found)) return;
  const rlimit posted{posted_, limit.rlim_max};
  if (prlimit(pid, Signpost::resource, &posted, nullptr) == 0)
    before_ = found ? limit.rlim_max : limit.rlim_cur;
  can_be_followed_ = before_ && owner_of(pid) == owner_of(signpost.pid);
}

PostedSign::~PostedSign() {
  rlimit limit{};
  if (!before_ || prlimit(pid_, Signpost::resource, nullptr, &limit) != 0 || limit.rlim_cur != posted_)
    return;
  limit.rlim_cur = *before_;
  prlimit(pid_, Signpost::resource, &limit, nullptr);
}

}  // namespace cs::record
