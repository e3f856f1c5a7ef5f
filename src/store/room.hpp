// Shares out --max-size among a session's file, its WAL and a reserve, and lets no transaction go beyond it.
//
// A transaction's pages stay in memory until it commits, so it is measured first, and undone if they do not
// fit. The reserve is for the end of the recording, which cannot wait for a reader to let go of the WAL.
#pragma once

#include "store/sqlite.hpp"

#include <functional>

namespace cs::store {

// What became of a change. Unless it is done, it has left no trace.
enum class Outcome : std::uint8_t {
  done,
  must_wait,  // for a reader that holds on to the WAL
  too_large,  // for one transaction
  file_is_full,
};

class Room {
 public:
  static constexpr std::int64_t page_bytes = 4096;
  // The reserve has room for a batch of this weight.
  static constexpr std::int64_t light_batch_percent = 2;

  enum class Reserve : std::uint8_t { keep, use };

  // `database` outlives this, and has `cache_spill` off.
  Room(Database& database, std::int64_t limit_bytes) : database_(database), limit_bytes_(limit_bytes) {}

  // Runs `change` in a transaction, and commits that if `change` says done and it fits. It may run twice.
  Outcome commit(const std::function<Outcome()>& change, Reserve reserve);
  // Leaves room from now on for transactions as large as the latest, which could not be made any smaller.
  void expect_more_like_the_latest();

  [[nodiscard]] std::int64_t percent(std::int64_t share) const { return limit_bytes_ / 100 * share; }
  // How large the file may grow. It never shrinks.
  [[nodiscard]] std::int64_t for_the_file() const;
  // What the file and the reserve leave.
  [[nodiscard]] std::int64_t for_the_wal() const;

 private:
  [[nodiscard]] std::int64_t for_the_index() const;
  [[nodiscard]] std::int64_t for_the_reserve() const;
  [[nodiscard]] bool fits(std::int64_t bytes, Reserve reserve) const;
  bool empty_wal();

  Database& database_;
  std::int64_t limit_bytes_;
  std::int64_t latest_bytes_ = 0;    // that the latest transaction added to the WAL
  std::int64_t expected_bytes_ = 0;  // the same for the largest that could not be split
  bool is_held_ = false;
};

}  // namespace cs::store
