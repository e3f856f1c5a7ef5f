#pragma once

#include "pages/dashboard_page.hpp"
#include "record/recording.hpp"
#include "window/actions.hpp"
#include "window/exporter.hpp"

#include <map>

namespace cs::ui {

struct CommandContext {
  const Actions& actions;
  Exporter& exporter;
  std::function<record::Recording*()> recording;  // null unless this window is recording the page's session
  std::function<void(const QString&)> show_problem;
};

// Makes the actions work on this page for as long as it lives.
void connect_commands(DashboardPage& page, const CommandContext& context);
// Whether each action that depends on the page's state can be used now. It also checks or unchecks those that
// toggle.
std::map<QAction*, bool> usable_commands(DashboardPage& page, const Actions& actions, bool is_recording);

}  // namespace cs::ui
