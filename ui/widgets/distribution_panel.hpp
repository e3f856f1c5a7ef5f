// The chosen name's histogram, with its worst calls below.
#pragma once

#include "plots/histogram_plot.hpp"
#include "widgets/parts.hpp"
#include "widgets/worst_list.hpp"

namespace cs::ui {

class DistributionPanel : public QFrame {
  Q_OBJECT

 public:
  explicit DistributionPanel(SessionView& view);

  WorstList& worst_list() { return *worst_; }

 private:
  void refresh();

  SessionView& view_;
  Label* title_;
  QToolButton* in_time_;
  QToolButton* in_cycles_;
  HistogramPlot* plot_;
  Label* worst_title_;
  Label* caveat_;
  WorstList* worst_;
};

}  // namespace cs::ui
