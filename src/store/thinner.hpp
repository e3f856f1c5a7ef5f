// Decides what a full session gives up next. It goes in small steps, so that the file stays nearly full, and
// so that each step fits in the WAL.
#pragma once

#include "store/room.hpp"
#include "store/thinning.hpp"

namespace cs::store {

class Thinner {
 public:
  // What may go. Summaries have a share of their own, so that a burst of calls does not cost a day's history.
  enum class Price : std::uint8_t {
    detail,   // and the summaries that are beyond their share
    history,  // then also the other fine summaries, and the detail of the worst calls
  };

  // Both outlive this.
  Thinner(Database& database, Room& room) : database_(database), room_(room) {}

  // Frees at least that much, from before `now_ns`. The file is full if there is no more to be had at the
  // price.
  Outcome free_bytes(std::int64_t bytes, Nanos now_ns, Price price);
  // Counts the `Weight::summary_bytes` of what has been written.
  void note_summaries(std::int64_t bytes) { summary_bytes_ += bytes; }

 private:
  // What the session still has.
  struct Extent {
    Nanos detail_from_ns = 0;
    Nanos fine_from_ns = 0;       // the finest summaries
    std::int64_t kept_bytes = 0;  // around the worst calls
  };

  Outcome advance(Nanos Extent::*horizon, Nanos& step_ns, Nanos now_ns);
  std::vector<Erasure> begin_shrinking_to(const Extent& next, Nanos now_ns);
  Outcome shrink_at_once(const Extent& next, Nanos now_ns, std::int64_t most_bytes);
  Outcome shrink_in_any_case(const Extent& next, Nanos now_ns);
  Outcome erase_in_parts(const Erasure& erasure);

  Database& database_;
  Room& room_;
  Extent extent_;
  // How far the next step moves each horizon. They follow the pace at which the data came.
  Nanos detail_step_ns_ = 0;
  Nanos fine_step_ns_ = 0;
  std::int64_t summary_bytes_ = 0;
};

}  // namespace cs::store
