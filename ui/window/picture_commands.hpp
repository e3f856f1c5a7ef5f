// Saves and copies the pictures that both the dashboard and the comparison can give.
#pragma once

#include "pages/compare_page.hpp"
#include "pages/dashboard_page.hpp"
#include "window/actions.hpp"
#include "window/exporter.hpp"

namespace cs::ui {

// `dashboard` gives the open session's page. The pictures are of that, unless the comparison is in view.
void connect_pictures(const Actions& actions, Exporter& exporter, ComparePage& comparison,
                      const std::function<DashboardPage&()>& dashboard);

}  // namespace cs::ui
