#include "import/spill_file.hpp"

#include "store/session_file.hpp"

#include <fcntl.h>

namespace cs::importing {

std::size_t SpillFile::append(std::span<const std::byte> bytes) {
  constexpr std::size_t most_waiting = 1U << 20U;
  const std::size_t offset = written_ + waiting_.size();
  if (waiting_.size() + bytes.size() <= most_waiting) {
    waiting_.insert(waiting_.end(), bytes.begin(), bytes.end());
  } else {
    write(std::exchange(waiting_, {}));
    write(bytes);
  }
  return offset;
}

void SpillFile::write(std::span<const std::byte> bytes) {
  if (!file_)
    file_ = FileDescriptor(open(store::TemporaryFile(neighbour_).path().c_str(), O_RDWR | O_CLOEXEC));
  while (!bytes.empty()) {
    const ssize_t count = ::write(file_.get(), bytes.data(), bytes.size());
    if (count < 0)
      throw Error("cannot write a temporary file beside '{}': {}", neighbour_.string(),
                  describe_errno(errno));
    written_ += static_cast<std::size_t>(count);
    bytes = bytes.subspan(static_cast<std::size_t>(count));
  }
}

void SpillFile::read(std::size_t offset, std::span<std::byte> bytes) const {
  if (offset >= written_) {
    std::copy_n(waiting_.data() + (offset - written_), bytes.size(), bytes.data());
  } else if (pread(file_.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset)) !=
             std::ssize(bytes)) {
    throw Error("cannot read a temporary file beside '{}': {}", neighbour_.string(), describe_errno(errno));
  }
}

}  // namespace cs::importing
