// The list of counters, in which the user picks the timeline's lanes.
#pragma once

#include "core/counter_list_model.hpp"
#include "widgets/parts.hpp"

#include <QListView>

namespace cs::ui {

class Sidebar : public QFrame {
  Q_OBJECT

 public:
  Sidebar(const OutlineFeed& feed, const ReadingsFeed& readings, SubjectChoice& subjects, LaneChoice& lanes);

  void hide_links();
  void set_host(const record::Host& host) { model_.set_host(host); }

 Q_SIGNALS:
  void add_wanted();
  void diagnosis_wanted();

 private:
  void highlight_subject();

  SubjectChoice& subjects_;
  CounterListModel model_;
  QListView* list_;
  QToolButton* add_;
  Label* footnotes_;
  QToolButton* why_;
};

}  // namespace cs::ui
