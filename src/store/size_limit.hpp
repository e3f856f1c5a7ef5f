// Keeps a session and its WAL within a size while it is written.
//
// Each gets half, since a transaction may rewrite every page of the file. The file is thinned when it is
// full. The WAL cannot be emptied while another program reads, so batches then wait in memory, and lose their
// detail once they are many.
#pragma once

#include "store/batch.hpp"
#include "store/sqlite.hpp"

namespace cs::store {

inline constexpr std::int64_t smallest_size_limit = 2'000'000;

class SizeLimit {
 public:
  explicit SizeLimit(std::int64_t bytes) : bytes_(bytes) {}

  // What to write now, with all that has waited, or nothing if it has to wait too. Throws Error if the
  // session cannot be made to fit.
  std::optional<Batch> admit(Database& database, Batch batch);
  // What is still waiting when the recording ends. There is always room for it.
  std::optional<Batch> take_held();

 private:
  [[nodiscard]] std::int64_t percent(std::int64_t share) const { return bytes_ / 100 * share; }
  bool empty_wal(Database& database) const;
  bool make_room(Database& database, const Batch& batch);
  void thin(Database& database, std::int64_t most_bytes);
  void lighten(Batch& batch) const;

  std::int64_t bytes_;
  std::optional<Batch> held_;
  Nanos written_until_ns_ = 0;
  Nanos fine_from_ns_ = 0;  // where `coarsen` was last told to keep the finest summaries from
  std::int64_t summary_bytes_ = 0;
};

}  // namespace cs::store
