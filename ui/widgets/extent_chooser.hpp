// Two ways to choose which time the flame graph and the tables of functions and waits are of.
#pragma once

#include "core/profile_choice.hpp"
#include "widgets/parts.hpp"

namespace cs::ui {

// One of a row of buttons, of which one is on.
QToolButton* make_segment(const char* name);

// A heading, and a segment for each extent.
QWidget* make_extent_row(ProfileChoice& choice);
// One small link with a menu, for a table's foot.
QToolButton* make_extent_menu(ProfileChoice& choice);

}  // namespace cs::ui
