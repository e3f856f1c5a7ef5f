#include "plots/thread_rows.hpp"

#include <set>

namespace cs::ui {

ThreadRows::ThreadRows(const query::ThreadLane& its_lane)
    : lane(&its_lane),
      has_waits(!std::ranges::all_of(lane->waits, &Wait::idle)),
      is_idle(lane->waits.size() == 1 && !has_waits && lane->turns.empty() && lane->rows.empty()),
      has_turns(!lane->turns.empty() || (!is_idle && std::ranges::any_of(lane->waits, &Wait::idle))) {}

std::vector<ThreadRows> lay_out_threads(const query::CallLanes& lanes, std::optional<ThreadId> opened,
                                        int spare_height) {
  // Each of the opened thread's holders comes after its waiter, so one pass finds the whole chain.
  std::set<ThreadId> growing;
  if (opened) growing.insert(*opened);
  int growing_rows = 0;
  std::vector<ThreadRows> all;
  for (const query::ThreadLane& lane : lanes.lanes) {
    all.emplace_back(lane);
    if (!growing.contains(lane.thread.id)) continue;
    all.back().is_in_chain = true;
    growing_rows += all.back().count();
    for (const Wait& wait : lane.waits) {
      if (wait.holder) growing.insert(wait.holder->thread);
    }
  }
  const int grown_height = std::clamp(ThreadRows::usual_row_height + spare_height / std::max(growing_rows, 1),
                                      ThreadRows::usual_row_height, ThreadRows::tallest_row_height);
  for (int top = 1; ThreadRows & rows : all) {
    rows.top = top;
    if (rows.is_in_chain) rows.row_height = grown_height;
    top = rows.bottom();
  }
  return all;
}

}  // namespace cs::ui
