// Reads a session's turns. A session from before there were any has none.
#pragma once

#include "store/session.hpp"
#include "store/turn_rows.hpp"

namespace cs::store {

// These two go in order within each thread.
void for_each_turn_ending_in(Session& session, TimeRange range, const TurnFilter& filter,
                             const std::function<void(const Turn&)>& visit);
void for_each_turn_overlapping(Session& session, TimeRange range, const TurnFilter& filter,
                               const std::function<void(const Turn&)>& visit);

// How many turns the rows that overlap the range have, which is the most that reading it would decode.
std::int64_t turns_near(Session& session, TimeRange range);

// For a live reader: the earliest end among the turns that were written after `latest_row`, which it moves
// up. It is 0 the first time, and `end_of_time` if there are none.
Nanos first_new_turn_end(Session& session, std::int64_t& latest_row);

}  // namespace cs::store
