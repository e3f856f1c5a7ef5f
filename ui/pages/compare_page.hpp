// What changed between two sessions, or two ranges of one.
#pragma once

#include "core/comparison_view.hpp"
#include "plots/histogram_plot.hpp"
#include "plots/percentile_plot.hpp"
#include "widgets/cost_table.hpp"
#include "widgets/flame_changes.hpp"
#include "widgets/parts.hpp"
#include "widgets/side_chooser.hpp"

#include <QSplitter>

namespace cs::ui {

class ComparePage : public QWidget {
  Q_OBJECT
 public:
  ComparePage();

  void compare(const ComparisonView::Sides& sides);
  // This scope is chosen in each comparison that has it, until the user chooses another.
  void prefer(std::string scope) { preferred_ = std::move(scope); }
  [[nodiscard]] const Table& table() const { return table_; }
  // The flame graph takes the place of the plots and the counters.
  void show_flame(bool on);
  FlameView& flame() { return *flame_; }
  [[nodiscard]] bool busy() const { return view_.busy(); }

  // What pictures are made of.
  [[nodiscard]] const ComparisonView& view() const { return view_; }
  [[nodiscard]] ComparisonView::Sides sides() const { return {sides_[0]->side(), sides_[1]->side()}; }
  [[nodiscard]] QStringList notes() const { return {machine_->text(), note_->text()}; }
  CostTable& scopes() { return *scopes_; }
  QWidget& chart() { return *histogram_->parentWidget(); }

 private:
  QWidget* make_plots();
  void refresh();
  void take_table(const query::Comparison& comparison, const query::Notices& notices);
  void show_verdict(int row);
  void say(const QString& words, const char* tone);

  Table table_;
  std::array<SideChooser*, 2> sides_;
  std::string preferred_;
  Label* machine_;
  Label* note_;
  CostTable* scopes_;
  CostTable* counters_;
  Label* plots_title_;
  Label* verdict_;
  HistogramPlot* histogram_;
  PercentilePlot* percentiles_;
  ComparisonView view_;
  FlameChanges* flame_ = new FlameChanges(view_);
  QWidget* plots_ = new QWidget;
  QSplitter* parts_ = new QSplitter(Qt::Vertical);
};

}  // namespace cs::ui
