#include "widgets/distribution_panel.hpp"

#include "core/text.hpp"
#include "model/units.hpp"

namespace cs::ui {

DistributionPanel::DistributionPanel(SessionView& view)
    : view_(view),
      title_(new Label("", "heading")),
      in_time_(make_link("time")),
      in_cycles_(make_link("clock cycles")),
      plot_(new HistogramPlot(view)),
      worst_title_(new Label("", "heading")),
      caveat_(new Label("", "small", "warning")),
      worst_(new WorstList(view)) {
  setProperty("card", true);
  setMinimumWidth(330);
  title_->setObjectName("distribution_title");
  in_cycles_->setObjectName("in_cycles");
  QBoxLayout* head = row_in(nullptr, {14, 7, 8, 0});
  head->addWidget(title_, 1);
  for (QToolButton* unit : {in_time_, in_cycles_}) {
    unit->setCheckable(true);
    unit->setAutoExclusive(true);
    head->addWidget(unit);
  }
  in_time_->setChecked(true);
  QBoxLayout* worst_head = row_in(nullptr, {14, 4, 12, 3}, 8);
  worst_head->addWidget(worst_title_);
  worst_head->addStretch();
  worst_head->addWidget(caveat_);

  QBoxLayout* layout = column_in(this, {1, 1, 1, 5});
  layout->addLayout(head);
  layout->addWidget(plot_, 3);
  layout->addLayout(worst_head);
  layout->addWidget(worst_, 2);
  worst_->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Ignored);
  worst_->setMinimumHeight(52);

  connect(in_cycles_, &QToolButton::toggled, plot_, &HistogramPlot::use_clock_cycles);
  connect(&view, &SessionView::distribution_changed, this, &DistributionPanel::refresh);
  refresh();
}

void DistributionPanel::refresh() {
  const Distribution& distribution = view_.distribution();
  const Subject subject = distribution.subject.value_or(Subject());
  const bool is_counter = subject.kind == Subject::Kind::counter;
  const bool per_interval = is_counter && view_.outline().counters.at(subject.id).kind != CounterKind::gauge;
  const char* what = subject.kind == Subject::Kind::event_type ? "  ·  cost"
                     : per_interval                            ? "  ·  per interval"
                                                               : "  ·  distribution";
  title_->setText(distribution.subject ? shown(subject.name) + what : "Distribution");
  title_->setMinimumHeight(in_time_->sizeHint().height());
  worst_title_->setText(is_counter                             ? "Highest samples"
                        : subject.kind == Subject::Kind::scope ? "Worst calls"
                                                               : "Longest costs");
  caveat_->setText(distribution.folded > 0
                       ? shown(format_count_of(distribution.folded, "folded call") + " not drawn")
                   : distribution.estimated ? "~ estimated"
                                            : "");
  for (QToolButton* unit : {in_time_, in_cycles_})
    unit->setVisible(distribution.subject && !is_counter && view_.outline().digest.clock_hz);
}

}  // namespace cs::ui
