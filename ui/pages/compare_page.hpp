// What changed between two sessions, or two ranges of one.
#pragma once

#include "core/comparison_view.hpp"
#include "plots/histogram_plot.hpp"
#include "plots/percentile_plot.hpp"
#include "widgets/cost_table.hpp"
#include "widgets/parts.hpp"
#include "widgets/side_chooser.hpp"

namespace cs::ui {

class ComparePage : public QWidget {
  Q_OBJECT
 public:
  ComparePage();

  void compare(const ComparisonView::Sides& sides);
  [[nodiscard]] const Table& table() const { return table_; }

 private:
  QWidget* make_plots();
  void refresh();
  void take_table(const query::Comparison& comparison, const query::Notices& notices);
  void say(const QString& words, const char* tone);

  Table table_;
  std::array<SideChooser*, 2> sides_;
  Label* note_;
  CostTable* scopes_;
  CostTable* counters_;
  Label* plots_title_;
  HistogramPlot* histogram_;
  PercentilePlot* percentiles_;
  ComparisonView view_;
};

}  // namespace cs::ui
