#include "store/room.hpp"

#include <sqlite3.h>

#include <algorithm>

namespace cs::store {
namespace {

// Shares of the limit. What the largest file leaves is for transactions that are larger than any before.
constexpr std::int64_t largest_file_percent = 87;
constexpr std::int64_t smallest_wal_percent = 4;
constexpr std::int64_t largest_wal_percent = 35;
constexpr std::int64_t largest_expected_percent = 22;

// Each table and index takes its new rows on a page of its own.
constexpr std::int64_t pages_of_a_small_change = 12;
constexpr std::int64_t pages_of_the_last_batch = 36;

// Once the cache has let go of all that it can, it holds the pages that have changed. Each takes a little
// more there than it will in the WAL.
std::int64_t uncommitted_bytes(const Database& database) {
  sqlite3_db_release_memory(database.handle());
  int bytes = 0;
  int highest = 0;
  sqlite3_db_status(database.handle(), SQLITE_DBSTATUS_CACHE_USED, &bytes, &highest, 0);
  return bytes;
}

}  // namespace

// The -shm file has 32 KiB for every 16 MiB of WAL. Two pages more are for saying that the session has ended.
std::int64_t Room::for_the_index() const { return (32 << 10) + limit_bytes_ / 500 + 2 * page_bytes; }

// The last batch takes its room twice: in the WAL, and later in the file.
std::int64_t Room::for_the_reserve() const {
  return std::max(expected_bytes_, pages_of_the_last_batch * page_bytes) + 2 * percent(light_batch_percent);
}

std::int64_t Room::for_the_file() const {
  const std::int64_t wal_bytes =
      std::max(expected_bytes_, pages_of_a_small_change * page_bytes + percent(smallest_wal_percent));
  return std::min(percent(largest_file_percent),
                  limit_bytes_ - for_the_index() - for_the_reserve() - wal_bytes);
}

std::int64_t Room::for_the_wal() const {
  return std::min(percent(largest_wal_percent),
                  limit_bytes_ - for_the_index() - for_the_reserve() - database_.size_bytes());
}

void Room::expect_more_like_the_latest() {
  expected_bytes_ = std::clamp(latest_bytes_, expected_bytes_, percent(largest_expected_percent));
}

bool Room::fits(std::int64_t bytes, Reserve reserve) const {
  return wal_bytes_of(database_.file()) + bytes <=
         (reserve == Reserve::keep ? for_the_wal() : limit_bytes_ - for_the_index() - database_.size_bytes());
}

// Our own readers let go within moments. One that has already outlasted that is not waited for again.
bool Room::empty_wal() {
  is_held_ = !database_.empty_wal(is_held_ ? 20 * millisecond : 300 * millisecond);
  return !is_held_;
}

Outcome Room::commit(const std::function<Outcome()>& change, Reserve reserve) {
  // This mostly saves making the change twice.
  if (reserve == Reserve::keep && (is_held_ || !fits(latest_bytes_, reserve)) && !empty_wal())
    return Outcome::must_wait;
  while (true) {
    {
      Transaction transaction(database_, Transaction::Kind::write);
      if (const Outcome outcome = change(); outcome != Outcome::done) return outcome;
      if (const std::int64_t bytes = uncommitted_bytes(database_); fits(bytes, reserve)) {
        transaction.commit();
        latest_bytes_ = bytes;
        return Outcome::done;
      }
    }
    if (wal_bytes_of(database_.file()) == 0) return Outcome::too_large;
    if (!empty_wal()) return Outcome::must_wait;
  }
}

}  // namespace cs::store
