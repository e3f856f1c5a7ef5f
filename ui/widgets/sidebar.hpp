// The list of counters, in which the user picks the timeline's lanes.
#pragma once

#include "core/counter_list_model.hpp"
#include "widgets/parts.hpp"

#include <QListView>

namespace cs::ui {

class Sidebar : public QFrame {
  Q_OBJECT

 public:
  explicit Sidebar(SessionView& view);

  void hide_links();

 Q_SIGNALS:
  void add_wanted();
  void diagnosis_wanted();

 private:
  void mark_subject();

  SessionView& view_;
  CounterListModel model_;
  QListView* list_;
  QToolButton* add_;
  Label* footnotes_;
  QToolButton* why_;
};

}  // namespace cs::ui
