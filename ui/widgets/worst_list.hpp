// The slowest calls of the chosen name, or the highest samples of the chosen counter.
#pragma once

#include "core/distribution_feed.hpp"
#include "core/spotlight.hpp"
#include "core/table_model.hpp"

#include <QListView>

namespace cs::ui {

class WorstList : public QListView {
  Q_OBJECT

 public:
  WorstList(const DistributionFeed& feed, Spotlight& spotlight, const TimeWindow& window,
            const query::Outline& outline);

  // Opens the row that is `rows` below the selected one, or the first row if none is selected.
  void go_by(int rows);

 private:
  void refresh();
  void go_to(int row);

  const DistributionFeed& feed_;
  Spotlight& spotlight_;
  TableModel model_{{{"name", "start_ns", "duration_ns"}}};
  bool updating_ = false;
};

}  // namespace cs::ui
