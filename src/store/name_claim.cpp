#include "store/name_claim.hpp"

#include <fcntl.h>

#include <chrono>
#include <random>
#include <thread>

namespace cs::store {
namespace {

// A folder takes only shared locks, since it cannot be opened for writing. So each name has a stretch of
// offsets, a process locks one of them, and then looks whether any other is locked.
constexpr off_t offsets_of_a_name = off_t{1} << 32U;
constexpr std::size_t stretches = 1U << 30U;

// Returns the type of lock that the kernel answers with, which is F_UNLCK if it refuses.
int lock_command(const FileDescriptor& folder, int command, short type, off_t start, off_t length) {
  struct flock lock {
    .l_type = type, .l_whence = SEEK_SET, .l_start = start, .l_len = length
  };
  return fcntl(folder.get(), command, &lock) == 0 ? lock.l_type : F_UNLCK;
}

// A child that has been forked shares the lock, so closing the folder would not end it.
void unlock_folder(const FileDescriptor& folder) { lock_command(folder, F_OFD_SETLK, F_UNLCK, 0, 0); }

}  // namespace

NameClaim::NameClaim(const std::filesystem::path& path)
    : folder_(open((path.parent_path() / ".").c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
  // A process id would not do, since two containers may share the folder.
  static const off_t own_offset = 1 + static_cast<off_t>(std::random_device()()) % (offsets_of_a_name - 2);
  const off_t first =
      static_cast<off_t>(std::hash<std::string>()(path.filename().string()) % stretches) * offsets_of_a_name;
  const off_t own = first + own_offset;
  const auto is_locked = [this](off_t from, off_t to) {
    return lock_command(folder_, F_OFD_GETLK, F_WRLCK, from, to - from) != F_UNLCK;
  };
  // Two that come at the same moment see each other. Both then step back, for different times.
  std::minstd_rand random(static_cast<std::uint32_t>(own_offset));
  for (int tries = 0; tries < 10; ++tries) {
    lock_command(folder_, F_OFD_SETLK, F_RDLCK, own, 1);
    if (!is_locked(first, own) && !is_locked(own + 1, first + offsets_of_a_name)) return;
    unlock_folder(folder_);
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 4000));
  }
  throw NameTaken(
      "'{}' is being recorded or pulled, or written by another command; stop that first, or choose another "
      "name",
      path.string());
}

NameClaim::~NameClaim() { unlock_folder(folder_); }

}  // namespace cs::store
