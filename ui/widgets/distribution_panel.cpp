#include "widgets/distribution_panel.hpp"

#include "base/units.hpp"
#include "core/text.hpp"

namespace cs::ui {

namespace {

const char* worst_title_for(query::Subject::Kind kind) {
  switch (kind) {
    case query::Subject::Kind::event_type: return "Longest costs";
    case query::Subject::Kind::stall: return "Longest stalls";
    case query::Subject::Kind::counter: return "Highest samples";
    case query::Subject::Kind::scope: break;
  }
  return "Worst calls";
}

}  // namespace

DistributionPanel::DistributionPanel(DistributionFeed& feed, Spotlight& spotlight, const TimeWindow& window,
                                     const query::Outline& outline)
    : feed_(feed),
      outline_(outline),
      title_(new Label("", "heading")),
      as_percentiles_(make_link("percentiles")),
      in_cycles_(make_link("clock cycles")),
      plots_(new QStackedWidget),
      histogram_(new HistogramPlot),
      percentiles_(new PercentilePlot),
      worst_title_(new Label("", "heading")),
      unpick_(make_link("✕")),
      tail_(new Label("", "small", "muted")),
      worst_(new WorstList(feed, spotlight, window, outline)) {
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

  connect(histogram_, &HistogramPlot::bars_picked, &feed, &DistributionFeed::pick_durations);
  connect(unpick_, &QToolButton::clicked, this, [this] { feed_.pick_durations(std::nullopt); });
  connect(&feed, &DistributionFeed::changed, this, &DistributionPanel::refresh);
  connect(&feed, &DistributionFeed::tail_changed, this, &DistributionPanel::show_tail);
  refresh();
}

void DistributionPanel::refresh() {
  const query::Distribution& distribution = feed_.distribution();
  const query::Subject subject = distribution.subject.value_or(query::Subject());
  const std::optional<double> hz = outline_.digest.clock_hz;
  const bool per_interval = subject.kind == query::Subject::Kind::counter &&
                            outline_.counter(subject.counter_id()).kind != CounterKind::gauge;
  const char* what = subject.kind == query::Subject::Kind::event_type ? "  ·  cost"
                     : per_interval                                   ? "  ·  per interval"
                                                                      : "  ·  distribution";
  title_->setText(distribution.subject ? shown(subject.name) + what : "Distribution");
  in_cycles_->setVisible(distribution.is_timed() && hz > 0.0);

  Shapes shapes{distribution, std::nullopt, {}, in_cycles_->isChecked() && hz > 0.0 ? hz : std::nullopt};
  if (distribution.is_timed()) shapes.budgets = outline_.budgets_of(subject);
  plots_->setCurrentIndex(as_percentiles_->isChecked() ? 1 : 0);
  as_percentiles_->isChecked() ? percentiles_->show_shapes(std::move(shapes))
                               : histogram_->show_shapes(std::move(shapes));

  const std::optional<query::Bins>& picked = distribution.picked;
  worst_title_->setText(!picked
                            ? worst_title_for(subject.kind)
                            : shown(format_duration(std::ceil(Histogram::low_edge(picked->first))) + " to " +
                                    format_duration(std::ceil(Histogram::high_edge(picked->last)))));
  unpick_->setVisible(picked.has_value());
  show_tail();
}

void DistributionPanel::show_tail() {
  const query::Distribution& distribution = feed_.distribution();
  const query::Tail& tail = feed_.tail();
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
