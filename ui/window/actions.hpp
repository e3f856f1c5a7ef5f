// Everything that the user can ask the window for, with its place in the menus and its keys.
#pragma once

#include <QAction>
#include <QMenuBar>

namespace cs::ui {

struct Actions {
  explicit Actions(QMenuBar& bar);

  QMenu* file_menu;
  QAction* new_recording;
  QAction* open;
  QMenu* recent_menu;
  QAction* sessions;
  QMenu* export_menu;
  QAction* export_table;
  QAction* export_worst;
  QAction* export_histogram;
  QAction* export_dashboard_picture;
  QAction* export_timeline_picture;
  QAction* export_histogram_picture;
  QAction* quit;

  QAction* copy_table;
  QAction* copy_dashboard_picture;
  QAction* copy_timeline_picture;
  QAction* copy_histogram_picture;
  QAction* filter;

  QAction* stop;
  QAction* run_again;
  QAction* run_demo;
  QAction* reset_statistics;

  QAction* dashboard;
  QAction* follow;
  QAction* show_all;
  QAction* zoom_in;
  QAction* zoom_out;
  QAction* pan_left;
  QAction* pan_right;
  QAction* zoom_to_selection;
  QAction* select_visible;
  QAction* clear_selection;
  QAction* back;
  QAction* forward;
  QAction* next_worst;
  QAction* previous_worst;
  QAction* next_table;
  QAction* previous_table;
  QAction* light_theme;

  QAction* help;

  // Those that make sense only while a session is in view.
  QList<QAction*> on_dashboard;
};

}  // namespace cs::ui
