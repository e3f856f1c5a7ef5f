#pragma once

#include "pages/dashboard_page.hpp"
#include "window/actions.hpp"
#include "window/exporter.hpp"

namespace cs::ui {

// Makes the actions work on this page for as long as it lives. `whole` is what a picture of the dashboard
// shows.
void connect_commands(DashboardPage& page, const Actions& actions, Exporter& exporter, QWidget& whole);

}  // namespace cs::ui
