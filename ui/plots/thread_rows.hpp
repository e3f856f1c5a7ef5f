// Where each thread's rows lie within the call lanes, counted from their top.
#pragma once

#include "query/call_lanes.hpp"

namespace cs::ui {

// From the top: a title, the turns, the calls, the waits and the scheduler's states. Only the title is always
// there.
struct ThreadRows {
  static constexpr int title_height = 15;
  static constexpr int usual_row_height = 16;
  static constexpr int tallest_row_height = 32;
  static constexpr int state_height = 6;

  const query::ThreadLane* lane = nullptr;
  int top = 0;
  int row_height = usual_row_height;

  [[nodiscard]] int count() const {
    return (lane->turns.empty() ? 0 : 1) + calls() + (lane->waits.empty() ? 0 : 1);
  }
  [[nodiscard]] int calls() const { return static_cast<int>(lane->rows.size()); }
  [[nodiscard]] int turns_top() const { return top + title_height; }
  [[nodiscard]] int calls_top() const { return turns_top() + (lane->turns.empty() ? 0 : row_height); }
  [[nodiscard]] int waits_top() const { return calls_top() + calls() * row_height; }
  [[nodiscard]] int states_top() const { return turns_top() + count() * row_height; }
  [[nodiscard]] int bottom() const { return states_top() + (lane->states.empty() ? 0 : state_height) + 4; }
};

// The rows of the opened thread, and of the holders that it waits for, grow into `spare_height`.
std::vector<ThreadRows> lay_out_threads(const query::CallLanes& lanes, std::optional<ThreadId> opened,
                                        int spare_height);

}  // namespace cs::ui
