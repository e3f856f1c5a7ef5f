#include "store/truncation.hpp"

#include "base/file_descriptor.hpp"
#include "store/liveness.hpp"

#include <endian.h>
#include <fcntl.h>

#include <array>
#include <set>

namespace cs::store {
namespace {

// The layout is that of https://sqlite.org/fileformat2.html#walformat. SQLite holds no locks on the WAL
// itself, so it is safe to open.
std::set<std::int64_t> pages_in_wal(const std::filesystem::path& path, std::int64_t page_size) {
  const FileDescriptor wal(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  const off_t wal_size = lseek(wal.get(), 0, SEEK_END);
  std::array<std::uint32_t, 8> header{};
  std::array<std::uint32_t, 6> frame{};
  constexpr ssize_t header_bytes = sizeof header;
  constexpr ssize_t frame_bytes = sizeof frame;
  std::set<std::int64_t> pages;
  if (pread(wal.get(), header.data(), header_bytes, 0) != header_bytes) return pages;
  for (off_t at = header_bytes; at + frame_bytes + page_size <= wal_size; at += frame_bytes + page_size) {
    // A frame with other salts than the header's is left from before the WAL was last reset.
    if (pread(wal.get(), frame.data(), frame_bytes, at) != frame_bytes || frame[2] != header[4] ||
        frame[3] != header[5])
      break;
    pages.insert(be32toh(frame[0]));
  }
  return pages;
}

}  // namespace

void check_not_cut_short(Database& database) {
  const std::int64_t pages = database.integer("PRAGMA page_count");
  const std::int64_t page_size = database.integer("PRAGMA page_size");
  const std::int64_t file_size = database.file_bytes();
  if (file_size >= pages * page_size || has_live_writer(database)) return;
  const std::set<std::int64_t> in_wal = pages_in_wal(wal_of(database.file()), page_size);
  // Pages count from 1. SQLite never writes the one that has the bytes that it locks.
  const std::int64_t page_of_locks = (1 << 30) / page_size + 1;
  for (std::int64_t page = file_size / page_size + 1; page <= pages; ++page) {
    if (page != page_of_locks && !in_wal.contains(page)) {
      throw Error("'{}' is damaged: it is cut short, and has only {} of its {} bytes", database.name(),
                  file_size, pages * page_size);
    }
  }
}

void check_last_page_is_whole(Database& database) {
  if (database.file_bytes() % database.integer("PRAGMA page_size") != 0)
    throw Error("'{}' is damaged: it is cut short, in the middle of a page", database.name());
}

}  // namespace cs::store
