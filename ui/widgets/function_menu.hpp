// What a right click offers for one function. The flame graph, the tables of functions and waits, and the
// inspector's stacks all get these items from here.
#pragma once

#include "model/stacks.hpp"

#include <QMenu>

namespace cs::ui {

// A page that can have its session's command run again with a function timed.
class FunctionTimer {
 public:
  // Empty if nothing is known to stand in the way.
  [[nodiscard]] virtual std::string why_not_timeable(const Frame& frame) const = 0;
  virtual void time_function(const Frame& frame) = 0;

 protected:
  ~FunctionTimer() = default;
};

// "Time this function" goes to the FunctionTimer that the menu is in. The menu's parent is the parent of any
// dialog that an item opens.
void add_function_actions(QMenu& menu, const Frame& frame);

}  // namespace cs::ui
