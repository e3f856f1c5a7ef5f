// Keeps a session and its WAL within a size while it is written.
//
// The file takes most of it, and is thinned when it is full. A batch that is too large for the WAL's share is
// written in parts. The WAL cannot be emptied while another program reads, so batches then wait in memory,
// and lose their detail once they are many.
#pragma once

#include "store/batch.hpp"
#include "store/room.hpp"
#include "store/thinner.hpp"

namespace cs::store {

struct Commit;

inline constexpr std::int64_t smallest_size_limit = 2'000'000;

// Its functions throw Error if the session cannot be made to fit.
class SizeLimit {
 public:
  // `database` outlives this.
  SizeLimit(Database& database, std::int64_t bytes)
      : database_(database), room_(database, bytes), thinner_(database, room_) {}

  // Writes the batch with all that has waited, unless it has to wait too.
  void write(Batch batch);
  // Writes what is still waiting when the recording ends, even if the reader holds on.
  void finish();

 private:
  void write_held();
  Outcome write_in_parts(Batch& batch, Thinner::Price price);
  // Writes the whole batch if it fits in one transaction, and otherwise takes these rows out of it and writes
  // them. It returns nothing if the rest of the batch is still to be written.
  template <typename Row>
  std::optional<Outcome> write_ahead(Batch& batch);
  template <typename... Rows>
  std::optional<Outcome> write_each_ahead(Batch& batch);
  Outcome write_whole(const Batch& batch, Room::Reserve reserve);
  // One transaction, after the thinning that it needs.
  Outcome add(const std::function<void(const Commit&)>& write_rows, Room::Reserve reserve);
  [[nodiscard]] bool is_light(const Batch& batch) const;
  void lighten(Batch& batch) const;

  Database& database_;
  Room room_;
  Thinner thinner_;
  std::optional<Batch> held_;
  Thinner::Price price_ = Thinner::Price::detail;  // what may go for the sake of `held_`
  std::int64_t commits_ = 0;
  Nanos written_until_ns_ = 0;
};

}  // namespace cs::store
