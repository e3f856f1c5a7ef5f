// The slowest calls of the chosen name, or the highest samples of the chosen counter.
#pragma once

#include "core/session_view.hpp"
#include "core/table_model.hpp"

#include <QListView>

namespace cs::ui {

class WorstList : public QListView {
  Q_OBJECT

 public:
  explicit WorstList(SessionView& view);

  // Goes to the next slower or faster one.
  void step(int by);

 private:
  void refresh();
  void go_to(int row);

  SessionView& view_;
  TableModel model_{{{"name", "start_ns", "duration_ns"}}};
  bool updating_ = false;
};

}  // namespace cs::ui
