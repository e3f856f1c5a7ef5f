// A frame's source lines, with the time at each.
#pragma once

#include "core/source_model.hpp"
#include "widgets/parts.hpp"

#include <QListView>

namespace cs::ui {

class SourceView : public QWidget {
  Q_OBJECT
 public:
  SourceView();

  // A file that has changed since then gets a warning.
  void set_recording_time(const QDateTime& start) { recorded_ = start; }
  void show_node(const query::FlameNode& node);

 private:
  void show_lines();
  void open_row(int row);

  SourceModel model_;
  FrameRef frame_;
  // The function and the file in view. While they stay, an update leaves the scroll position alone.
  std::pair<std::string, std::string> in_view_;
  int scroll_position_ = 0;
  int current_row_ = -1;
  QDateTime recorded_;
  Label* title_;
  QToolButton* open_;
  Label* note_;
  QListView* lines_;
};

}  // namespace cs::ui
