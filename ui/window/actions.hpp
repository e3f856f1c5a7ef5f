// Everything that the user can ask the window for, with its place in the menus and its keys.
#pragma once

#include <QMenuBar>

namespace cs::ui {

// The members are made in this order, which is that of the menus.
class Actions {
  enum class After : std::uint8_t { item, line };

  QMenuBar& bar_;
  QMenu* menu_ = nullptr;

  QMenu* start_menu(const QString& title, QMenu* parent = nullptr);
  QAction* add(const char* name, const QString& text, const QString& keys = {}, After after = After::item);
  QAction* add_on_dashboard(const char* name, const QString& text, const QString& keys = {},
                            After after = After::item);

 public:
  explicit Actions(QMenuBar& bar);

  // The actions that make sense only while a session is in view.
  QList<QAction*> on_dashboard;

  QMenu* file_menu = start_menu("&File");
  QAction* new_recording = add("new_recording", "&New recording…", "Ctrl+N");
  QAction* open = add("open", "&Open or import…", "Ctrl+O");
  QMenu* recent_menu = file_menu->addMenu("Open &recent");
  QAction* sessions = add("sessions", "&Sessions", "Ctrl+L");

  QMenu* export_menu = start_menu("&Export", file_menu);
  QAction* export_table = add("export_table", "This &table as CSV…", "Ctrl+E");
  QAction* export_worst = add_on_dashboard("export_worst", "The &worst calls as CSV…");
  QAction* export_histogram = add_on_dashboard("export_histogram", "The histogram as &CSV…");
  QAction* export_excerpt = add_on_dashboard("export_excerpt", "The range as a &session…", {}, After::line);
  QAction* export_trace = add_on_dashboard("export_trace", "The range as a trace for &Perfetto…");
  QAction* export_folded = add_on_dashboard("export_folded", "The flame graph as &folded stacks…");
  QAction* export_dashboard_picture =
      add("export_dashboard_picture", "The win&dow as PNG…", "Ctrl+Shift+E", After::line);
  QAction* export_timeline_picture = add_on_dashboard("export_timeline_picture", "The time&line as PNG…");
  QAction* export_histogram_picture = add_on_dashboard("export_histogram_picture", "The &histogram as PNG…");
  QAction* export_flame_picture = add("export_flame_picture", "The fla&me graph as PNG…");
  QAction* export_chart_picture = add("export_chart_picture", "The &before-and-after chart as PNG…");

  QMenu* edit_menu = start_menu("&Edit");
  QAction* copy_table = add("copy_table", "Copy this &table", "Ctrl+C");
  QAction* copy_dashboard_picture = add("copy_dashboard_picture", "Copy the win&dow", "Ctrl+Shift+C");
  QAction* copy_timeline_picture = add_on_dashboard("copy_timeline_picture", "Copy the time&line");
  QAction* copy_histogram_picture = add_on_dashboard("copy_histogram_picture", "Copy the &histogram");
  QAction* copy_flame_picture = add("copy_flame_picture", "Copy the flame &graph");
  QAction* copy_chart_picture = add("copy_chart_picture", "Copy the before-&and-after chart");
  QAction* filter = add("filter", "&Filter", "Ctrl+F", After::line);
  QAction* filter_threads =
      add_on_dashboard("filter_threads", "Filter by th&read or process…", "Ctrl+Shift+F");
  QAction* clear_tag_filter = add_on_dashboard("clear_tag_filter", "&Clear the filter by tag", "Shift+G");
  QAction* bookmark = add_on_dashboard("bookmark", "&Bookmark…", "B", After::line);
  QAction* remove_bookmark = add_on_dashboard("remove_bookmark", "Re&move the bookmark", "Shift+B");
  QAction* budgets = add_on_dashboard("budgets", "B&udgets…", "Ctrl+B");
  QAction* editor = add("editor", "&Editor for source files…", {}, After::line);

  QMenu* record_menu = start_menu("&Record");
  QAction* stop = add("stop", "&Stop", "Ctrl+.");
  QAction* pause = add("pause", "&Pause", "Ctrl+P");
  QAction* run_again = add("run_again", "Run &again", "Ctrl+R");
  QAction* run_demo = add("run_demo", "Run the &demo");
  QAction* reset_statistics = add_on_dashboard("reset_statistics", "&Reset statistics", "R", After::line);
  QAction* set_baseline =
      add_on_dashboard("set_baseline", "Take this range as '&before'", "Ctrl+Shift+K", After::line);
  QAction* compare = add("compare", "&Compare", "Ctrl+K");

  QMenu* counters_menu = start_menu("Co&unters");
  QAction* add_counter = add_on_dashboard("add_counter", "Add a &counter…", "C");
  QAction* add_formula = add_on_dashboard("add_formula", "Add a &formula…", "F");
  QAction* by_instance = add_on_dashboard("by_instance", "Show each &thread or CPU", "I", After::line);
  QAction* edit_formula = add_on_dashboard("edit_formula", "&Edit this formula…");
  QAction* remove_counter = add_on_dashboard("remove_counter", "&Remove this counter or formula");

  QMenu* view_menu = start_menu("&View");
  QAction* dashboard = add("dashboard", "&Dashboard", "Ctrl+D");
  QAction* flame_graph = add("flame_graph", "&Flame graph", "V", After::line);
  QAction* bottom_up = add("bottom_up", "&Bottom-up or top-down", "U");
  QAction* heat_map = add_on_dashboard("heat_map", "&Heat map", "H", After::line);
  QAction* percentiles = add_on_dashboard("percentiles", "&Percentiles or histogram", "P");
  QAction* clock_cycles = add_on_dashboard("clock_cycles", "Clock c&ycles or time");
  QAction* call_tree = add_on_dashboard("call_tree", "Call t&ree, or turns by pool", "T");
  QAction* tags = add_on_dashboard("show_tags", "T&ags", "Shift+T", After::line);
  QAction* split_by_tag = add_on_dashboard("split_by_tag", "&Split by the next tag", "G");
  QAction* next_table = add_on_dashboard("next_table", "Next &table", "Ctrl+PgDown; Ctrl+Tab", After::line);
  QAction* previous_table =
      add_on_dashboard("previous_table", "Pre&vious table", "Ctrl+PgUp; Ctrl+Shift+Backtab");
  QAction* light_theme = add("light_theme", "Li&ght theme", "Ctrl+T", After::line);

  QMenu* go_menu = start_menu("&Go");
  QAction* follow = add_on_dashboard("follow", "Follow &live", "L; End");
  QAction* show_all = add_on_dashboard("show_all", "Show the &whole session", "Home");
  QAction* zoom_in = add_on_dashboard("zoom_in", "Zoom &in", "W; +");
  QAction* zoom_out = add_on_dashboard("zoom_out", "Zoom &out", "S; -");
  QAction* pan_left = add_on_dashboard("pan_left", "Move &earlier", "A");
  QAction* pan_right = add_on_dashboard("pan_right", "Move l&ater", "D");
  QAction* back = add_on_dashboard("back", "&Back", "Alt+Left; Ctrl+Z");
  QAction* forward = add_on_dashboard("forward", "&Forward", "Alt+Right; Ctrl+Shift+Z");
  QAction* select_visible =
      add_on_dashboard("select_visible", "&Select what is in view", "Ctrl+A", After::line);
  QAction* zoom_to_selection = add_on_dashboard("zoom_to_selection", "&Zoom to the selection", "Z");
  QAction* clear_selection = add_on_dashboard("clear_selection", "&Clear the selection", "Esc");
  QAction* next_worst = add_on_dashboard("next_worst", "&Next worst call", "N", After::line);
  QAction* previous_worst = add_on_dashboard("previous_worst", "&Previous worst call", "Shift+N");

  QMenu* help_menu = start_menu("&Help");
  QAction* help = add("help", "&Mouse and keys", "F1");
  QAction* diagnosis = add("diagnosis", "&What works here…");

  QAction* quit = nullptr;
};

}  // namespace cs::ui
