// What a right click offers for one function. The flame graph, the tables of functions and waits, and the
// inspector's stacks all get these items from here.
#pragma once

#include "model/stacks.hpp"

#include <QMenu>

namespace cs::ui {

// The menu's parent is the parent of any dialog that an item opens.
void add_function_actions(QMenu& menu, const Frame& frame);

}  // namespace cs::ui
