// Keeps a session and its WAL within a size while it is written.
//
// The main file gets 60% of it, and is thinned when that is full. The WAL gets the rest. It cannot be emptied
// while another program reads, so batches then wait in memory, without their detail.
#pragma once

#include "store/batch.hpp"

namespace cs::store {

inline constexpr std::int64_t smallest_size_limit = 2'000'000;

class SizeLimit {
 public:
  explicit SizeLimit(std::int64_t bytes) : bytes_(bytes) {}

  // What to write now, with all that has waited, or nothing if it has to wait too. Throws Error if the
  // session cannot be made to fit.
  std::optional<Batch> admit(Database& database, const Batch& batch);
  // At the end, there is room kept for this.
  std::optional<Batch> take_held() { return std::exchange(held_, std::nullopt); }

 private:
  bool make_room_in_wal(Database& database, std::int64_t bytes) const;
  bool make_room_in_file(Database& database, std::int64_t bytes) const;
  void lighten(Batch& batch) const;

  std::int64_t bytes_;
  std::optional<Batch> held_;
  Nanos written_until_ns_ = 0;
};

}  // namespace cs::store
