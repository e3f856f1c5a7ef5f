#include "window/actions.hpp"

namespace cs::ui {

Actions::Actions(QMenuBar& bar) {
  QMenu* menu = file_menu = bar.addMenu("&File");
  const auto add = [&](const char* name, const QString& text, const QString& keys = {}) {
    QAction* action = menu->addAction(text);
    action->setObjectName(name);
    if (!keys.isEmpty()) {
      action->setShortcuts(QKeySequence::listFromString(keys));
      action->setToolTip(action->iconText() + " (" + action->shortcut().toString(QKeySequence::NativeText) +
                         ")");
    }
    return action;
  };
  const auto add_on_dashboard = [&](const char* name, const QString& text, const QString& keys = {}) {
    return on_dashboard.emplace_back(add(name, text, keys));
  };

  new_recording = add("new_recording", "&New recording…", "Ctrl+N");
  open = add("open", "&Open…", "Ctrl+O");
  recent_menu = menu->addMenu("Open &recent");
  sessions = add("sessions", "&Sessions", "Ctrl+L");
  menu->addSeparator();
  export_menu = menu->addMenu("&Export");
  menu->addSeparator();
  quit = add("quit", "&Quit", "Ctrl+Q");

  menu = export_menu;
  export_table = add_on_dashboard("export_table", "This &table as CSV…", "Ctrl+E");
  export_worst = add_on_dashboard("export_worst", "The &worst calls as CSV…");
  export_histogram = add_on_dashboard("export_histogram", "The histogram as &CSV…");
  menu->addSeparator();
  export_dashboard_picture =
      add_on_dashboard("export_dashboard_picture", "The &dashboard as PNG…", "Ctrl+Shift+E");
  export_timeline_picture = add_on_dashboard("export_timeline_picture", "The time&line as PNG…");
  export_histogram_picture = add_on_dashboard("export_histogram_picture", "The &histogram as PNG…");

  menu = bar.addMenu("&Edit");
  copy_table = add_on_dashboard("copy_table", "Copy this &table", "Ctrl+C");
  copy_dashboard_picture = add_on_dashboard("copy_dashboard_picture", "Copy the &dashboard", "Ctrl+Shift+C");
  copy_timeline_picture = add_on_dashboard("copy_timeline_picture", "Copy the time&line");
  copy_histogram_picture = add_on_dashboard("copy_histogram_picture", "Copy the &histogram");
  export_menu->addSeparator();
  export_menu->addActions(menu->actions());
  menu->addSeparator();
  filter = add("filter", "&Filter", "Ctrl+F");

  menu = bar.addMenu("&Record");
  stop = add("stop", "&Stop", "Ctrl+.");
  run_again = add("run_again", "Run &again", "Ctrl+R");
  run_demo = add("run_demo", "Run the &demo");
  menu->addSeparator();
  reset_statistics = add_on_dashboard("reset_statistics", "&Reset statistics", "R");

  menu = bar.addMenu("&View");
  dashboard = add("dashboard", "&Dashboard", "Ctrl+D");
  menu->addSeparator();
  follow = add_on_dashboard("follow", "Follow &live", "L; End");
  show_all = add_on_dashboard("show_all", "Show the &whole session", "Home");
  zoom_in = add_on_dashboard("zoom_in", "Zoom &in", "W; +");
  zoom_out = add_on_dashboard("zoom_out", "Zoom &out", "S; -");
  pan_left = add_on_dashboard("pan_left", "Move &earlier", "A");
  pan_right = add_on_dashboard("pan_right", "Move l&ater", "D");
  back = add_on_dashboard("back", "&Back", "Alt+Left; Ctrl+Z");
  forward = add_on_dashboard("forward", "&Forward", "Alt+Right; Ctrl+Shift+Z");
  menu->addSeparator();
  select_visible = add_on_dashboard("select_visible", "&Select what is in view", "Ctrl+A");
  zoom_to_selection = add_on_dashboard("zoom_to_selection", "&Zoom to the selection", "Z");
  clear_selection = add_on_dashboard("clear_selection", "&Clear the selection", "Esc");
  menu->addSeparator();
  next_worst = add_on_dashboard("next_worst", "&Next worst call", "N");
  previous_worst = add_on_dashboard("previous_worst", "&Previous worst call", "Shift+N");
  next_table = add_on_dashboard("next_table", "Next &table", "Ctrl+PgDown; Ctrl+Tab");
  previous_table = add_on_dashboard("previous_table", "Previous table", "Ctrl+PgUp; Ctrl+Shift+Backtab");
  menu->addSeparator();
  light_theme = add("light_theme", "Li&ght theme", "Ctrl+T");

  menu = bar.addMenu("&Help");
  help = add("help", "&Mouse and keys", "F1");

  follow->setCheckable(true);
  light_theme->setCheckable(true);
  new_recording->setIconText("New");
  stop->setIconText("■  Stop");
}

}  // namespace cs::ui
