// The chosen name's histogram or percentiles, with its worst calls below.
#pragma once

#include "plots/histogram_plot.hpp"
#include "plots/percentile_plot.hpp"
#include "widgets/chip_row.hpp"
#include "widgets/parts.hpp"
#include "widgets/worst_list.hpp"

#include <QStackedWidget>

namespace cs::ui {

class DistributionPanel : public QFrame {
  Q_OBJECT
 public:
  DistributionPanel(DistributionFeed& feed, TagChoice& tags, Spotlight& spotlight, const TimeWindow& window,
                    const query::Outline& outline);

  [[nodiscard]] bool shows_percentiles() const { return as_percentiles_->isChecked(); }
  [[nodiscard]] bool shows_clock_cycles() const { return in_cycles_->isChecked(); }
  WorstList& worst_list() { return *worst_; }
  void toggle_percentiles() { as_percentiles_->toggle(); }
  void toggle_clock_cycles() { in_cycles_->toggle(); }
  // Splits by the scope's next key, and after its last by none.
  void split_by_next_key();

 private:
  void refresh();
  void show_split(const Shapes& shapes);
  void show_tail();
  void offer_keys();
  [[nodiscard]] std::span<const std::string> tag_keys() const;

  DistributionFeed& feed_;
  TagChoice& tags_;
  const query::Outline& outline_;
  Label* title_;
  QToolButton* split_;
  ChipRow* legend_;
  Label* caveat_;
  QToolButton* as_percentiles_;
  QToolButton* in_cycles_;
  QStackedWidget* plots_;
  HistogramPlot* histogram_;
  PercentilePlot* percentiles_;
  Label* worst_title_;
  QToolButton* unpick_;
  Label* tail_;
  WorstList* worst_;
};

}  // namespace cs::ui
