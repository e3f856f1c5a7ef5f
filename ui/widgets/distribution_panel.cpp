#include "widgets/distribution_panel.hpp"

#include "base/units.hpp"
#include "core/text.hpp"

namespace cs::ui {

DistributionPanel::DistributionPanel(SessionView& view)
    : view_(view),
      title_(new Label("", "heading")),
      as_percentiles_(make_link("percentiles")),
      in_cycles_(make_link("clock cycles")),
      plots_(new QStackedWidget),
      histogram_(new HistogramPlot),
      percentiles_(new PercentilePlot),
      worst_title_(new Label("", "heading")),
      unpick_(make_link("✕")),
      tail_(new Label("", "small", "muted")),
      worst_(new WorstList(view)) {
  setProperty("card", true);
  setMinimumWidth(330);
  title_->setObjectName("distribution_title");
  as_percentiles_->setObjectName("as_percentiles");
  in_cycles_->setObjectName("in_cycles");
  worst_title_->setObjectName("worst_title");
  worst_title_->setSizePolicy(QSizePolicy::Fixed, QSizePolicy::Preferred);
  unpick_->setAccessibleName("List the worst calls again");
  unpick_->setProperty("scale", "small");
  tail_->setObjectName("tail");
  tail_->setAlignment(Qt::AlignRight | Qt::AlignVCenter);

  QBoxLayout* head = row_in(nullptr, {14, 7, 8, 0});
  head->addWidget(title_, 1);
  for (QToolButton* choice : {as_percentiles_, in_cycles_}) {
    choice->setCheckable(true);
    head->addWidget(choice);
    connect(choice, &QToolButton::toggled, this, &DistributionPanel::refresh);
  }
  plots_->addWidget(histogram_);
  plots_->addWidget(percentiles_);
  QBoxLayout* worst_head = row_in(nullptr, {14, 4, 12, 3}, 8);
  worst_head->addWidget(worst_title_);
  worst_head->addWidget(unpick_);
  worst_head->addWidget(tail_, 1);
  QBoxLayout* layout = column_in(this, {1, 1, 1, 5});
  layout->addLayout(head);
  layout->addWidget(plots_, 6);
  layout->addLayout(worst_head);
  layout->addWidget(worst_, 5);
  worst_->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Ignored);
  worst_->setMinimumHeight(52);

  connect(histogram_, &HistogramPlot::bars_picked, &view, &SessionView::pick_durations);
  connect(unpick_, &QToolButton::clicked, this, [this] { view_.pick_durations(std::nullopt); });
  connect(&view, &SessionView::distribution_changed, this, &DistributionPanel::refresh);
  connect(&view, &SessionView::tail_changed, this, &DistributionPanel::show_tail);
  refresh();
}

void DistributionPanel::refresh() {
  const Distribution& distribution = view_.distribution();
  const Subject subject = distribution.subject.value_or(Subject());
  const std::optional<double> hz = view_.outline().digest.clock_hz;
  const bool per_interval = subject.kind == Subject::Kind::counter &&
                            view_.outline().counter(CounterId{subject.id}).kind != CounterKind::gauge;
  const char* what = subject.kind == Subject::Kind::event_type ? "  ·  cost"
                     : per_interval                            ? "  ·  per interval"
                                                               : "  ·  distribution";
  title_->setText(distribution.subject ? shown(subject.name) + what : "Distribution");
  in_cycles_->setVisible(distribution.is_timed() && hz > 0.0);

  Shapes shapes{distribution, std::nullopt, {}, in_cycles_->isChecked() && hz > 0.0 ? hz : std::nullopt};
  if (distribution.is_timed()) shapes.budgets = view_.outline().budgets_of(subject);
  plots_->setCurrentIndex(as_percentiles_->isChecked() ? 1 : 0);
  as_percentiles_->isChecked() ? percentiles_->show_shapes(std::move(shapes))
                               : histogram_->show_shapes(std::move(shapes));

  constexpr std::array<const char*, 4> titles{"Worst calls", "Longest costs", "Longest stalls",
                                              "Highest samples"};
  const std::optional<query::Bins>& picked = distribution.picked;
  worst_title_->setText(!picked
                            ? titles.at(index_of(subject.kind))
                            : shown(format_duration(std::ceil(Histogram::low_edge(picked->first))) + " to " +
                                    format_duration(std::ceil(Histogram::high_edge(picked->last)))));
  unpick_->setVisible(picked.has_value());
  show_tail();
}

void DistributionPanel::show_tail() {
  const Distribution& distribution = view_.distribution();
  const query::Tail& tail = view_.tail();
  std::string text = tail.examined == 0 ? "" : "above p99: " + query::describe(tail);
  if (distribution.picked) {
    const std::int64_t all = distribution.picked->count_in(distribution.histogram);
    text = all > std::ssize(distribution.calls)
               ? fmt::format("the first {} of {}", distribution.calls.size(), all)
               : fmt::format("all {}", all);
  }
  const bool has_caveat = distribution.folded > 0 || distribution.estimated;
  if (has_caveat)
    text = distribution.estimated ? "~ estimated"
                                  : format_count_of(distribution.folded, "folded call") + " not drawn";
  tail_->setText(shown(text));
  tail_->setToolTip(as_tooltip(shown(text)));
  set_tone(tail_, has_caveat ? "warning" : "muted");
}

}  // namespace cs::ui
