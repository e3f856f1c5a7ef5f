// Where each thread's rows lie within the call lanes, counted from their top.
#pragma once

#include "query/call_lanes.hpp"

namespace cs::ui {

// From the top: a title, the turns, the calls, the waits and the scheduler's states. Only the title is always
// there. Idle waits lie between turns, and so share their row.
struct ThreadRows {
  static constexpr int title_height = 15;
  static constexpr int usual_row_height = 16;
  static constexpr int tallest_row_height = 32;
  static constexpr int state_height = 6;

  explicit ThreadRows(const query::ThreadLane& its_lane);

  const query::ThreadLane* lane;
  bool has_waits;  // other than idle ones
  bool is_idle;    // it does nothing but wait for work, which its title says in place of a row
  bool has_turns;
  int top = 0;
  int row_height = usual_row_height;
  bool is_in_chain = false;  // it is the opened thread, or one that this waits for

  [[nodiscard]] int count() const { return (has_turns ? 1 : 0) + calls() + (has_waits ? 1 : 0); }
  [[nodiscard]] int calls() const { return static_cast<int>(lane->rows.size()); }
  [[nodiscard]] int turns_top() const { return top + title_height; }
  [[nodiscard]] int calls_top() const { return turns_top() + (has_turns ? row_height : 0); }
  [[nodiscard]] int top_of_row(std::size_t row) const {
    return calls_top() + static_cast<int>(row) * row_height;
  }
  [[nodiscard]] int waits_top() const { return calls_top() + calls() * row_height; }
  [[nodiscard]] int states_top() const { return turns_top() + count() * row_height; }
  [[nodiscard]] int bottom() const { return states_top() + (lane->states.empty() ? 0 : state_height) + 4; }
};

// The rows of the opened thread, and of the holders that it waits for, grow into `spare_height`.
std::vector<ThreadRows> lay_out_threads(const query::CallLanes& lanes, std::optional<ThreadId> opened,
                                        int spare_height);

}  // namespace cs::ui
