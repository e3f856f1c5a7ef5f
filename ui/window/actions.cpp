#include "window/actions.hpp"

namespace cs::ui {

Actions::Actions(QMenuBar& bar) : bar_(bar) {
  menu_ = file_menu;
  quit = add("quit", "&Quit", "Ctrl+Q", After::line);
  export_menu->addSeparator();
  export_menu->addActions({copy_table, copy_dashboard_picture, copy_timeline_picture, copy_histogram_picture,
                           copy_flame_picture, copy_chart_picture});
  for (QAction* action : {follow, pause, by_instance, flame_graph, heat_map, light_theme})
    action->setCheckable(true);
  new_recording->setIconText("New");
  stop->setIconText("■  Stop");
}

QMenu* Actions::start_menu(const QString& title, QMenu* parent) {
  if (parent != nullptr) parent->addSeparator();
  return menu_ = parent != nullptr ? parent->addMenu(title) : bar_.addMenu(title);
}

QAction* Actions::add(const char* name, const QString& text, const QString& keys, After after) {
  if (after == After::line) menu_->addSeparator();
  QAction* action = menu_->addAction(text);
  action->setObjectName(name);
  if (!keys.isEmpty()) {
    action->setShortcuts(QKeySequence::listFromString(keys));
    action->setToolTip(action->iconText() + " (" + action->shortcut().toString(QKeySequence::NativeText) +
                       ")");
  }
  return action;
}

QAction* Actions::add_on_dashboard(const char* name, const QString& text, const QString& keys, After after) {
  return on_dashboard.emplace_back(add(name, text, keys, after));
}

}  // namespace cs::ui
