#include "import/spill_file.hpp"

#include "base/error.hpp"
#include "store/temporary_file.hpp"

#include <fcntl.h>

namespace cs::importing {
namespace {

constexpr std::size_t cached_block_bytes = 4096;
constexpr std::size_t cached_blocks = 2048;

}  // namespace

std::size_t SpillFile::append(std::span<const std::byte> bytes) {
  constexpr std::size_t most_waiting = 1U << 20U;
  const std::size_t offset = written_ + waiting_.size();
  if (waiting_.size() + bytes.size() <= most_waiting) {
    waiting_.insert(waiting_.end(), bytes.begin(), bytes.end());
  } else {
    write(waiting_);
    waiting_.clear();
    write(bytes);
  }
  return offset;
}

void SpillFile::write(std::span<const std::byte> bytes) {
  if (!file_)
    file_ = FileDescriptor(open(store::TemporaryFile(neighbour_).path().c_str(), O_RDWR | O_CLOEXEC));
  while (!bytes.empty()) {
    const ssize_t count = ::write(file_.get(), bytes.data(), bytes.size());
    if (count < 0) throw Error("cannot write '{}': {}", neighbour_.string(), describe_errno(errno));
    written_ += static_cast<std::size_t>(count);
    bytes = bytes.subspan(static_cast<std::size_t>(count));
  }
}

void SpillFile::read(std::size_t offset, std::span<std::byte> bytes) {
  if (offset >= written_) {
    std::copy_n(waiting_.data() + (offset - written_), bytes.size(), bytes.data());
    return;
  }
  if (bytes.size() >= cached_block_bytes) return read_from_disk(offset, bytes);
  while (!bytes.empty()) {
    const std::span<const std::byte> cached = cached_from(offset);
    const std::size_t count = std::min(cached.size(), bytes.size());
    std::copy_n(cached.data(), count, bytes.data());
    offset += count;
    bytes = bytes.subspan(count);
  }
}

void SpillFile::read_from_disk(std::size_t offset, std::span<std::byte> bytes) const {
  if (pread(file_.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset)) != std::ssize(bytes))
    throw Error("cannot make '{}': {}", neighbour_.string(), describe_errno(errno));
}

// A file's records are nearly in order of time on each thread, so most reads fall in a block read just
// before.
std::span<const std::byte> SpillFile::cached_from(std::size_t offset) {
  if (cache_.empty()) cache_.resize(cached_blocks);
  Block& block = cache_[offset / cached_block_bytes % cached_blocks];
  if (offset < block.offset || offset >= block.offset + block.bytes.size()) {
    block.offset = offset - offset % cached_block_bytes;
    block.bytes.resize(std::min(cached_block_bytes, written_ - block.offset));
    read_from_disk(block.offset, block.bytes);
  }
  return std::span(block.bytes).subspan(offset - block.offset);
}

}  // namespace cs::importing
