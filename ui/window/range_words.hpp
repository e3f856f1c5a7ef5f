// What the exports and the pictures say of the range that they take.
#pragma once

#include "pages/dashboard_page.hpp"
#include "window/actions.hpp"

namespace cs::ui {

// "all 8.02 s", "24.1 ms from 0:03.120", or "#3 to #12" in a session with no times.
QString words_for(const query::Digest& digest, TimeRange range);

// The range that one of the exports would take now, in words. It is empty if that export takes none.
QString range_taken_by(const QAction* action, const Actions& actions, DashboardPage& page);
// Puts those words in the exports' titles. With no page, it takes them out.
void say_ranges(const Actions& actions, DashboardPage* page);

}  // namespace cs::ui
