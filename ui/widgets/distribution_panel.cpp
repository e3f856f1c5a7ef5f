#include "widgets/distribution_panel.hpp"

#include "base/units.hpp"
#include "core/text.hpp"

namespace cs::ui {

namespace {

const char* worst_title_for(query::Subject::Kind kind) {
  switch (kind) {
    case query::Subject::Kind::event_type: return "Longest costs";
    case query::Subject::Kind::stall: return "Longest stalls";
    case query::Subject::Kind::turn:
    case query::Subject::Kind::pool: return "Worst turns";
    case query::Subject::Kind::counter: return "Highest samples";
    case query::Subject::Kind::scope: break;
  }
  return "Worst calls";
}

}  // namespace

DistributionPanel::DistributionPanel(DistributionFeed& feed, TagChoice& tags, Spotlight& spotlight,
                                     const TimeWindow& window, const query::Outline& outline)
    : feed_(feed),
      tags_(tags),
      outline_(outline),
      title_(new Label("", "heading")),
      split_(make_link("")),
      legend_(new ChipRow("legend", 2)),
      caveat_(new Label("", "small", "warning")),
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
  split_->setObjectName("split");
  split_->setAccessibleName("Split by a tag");
  split_->setMenu(new QMenu(split_));
  split_->setPopupMode(QToolButton::InstantPopup);
  caveat_->setObjectName("distribution_note");
  caveat_->setWordWrap(true);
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
  head->addWidget(split_);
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
  QBoxLayout* notes = column_in(nullptr, {14, 0, 12, 0}, 2);
  notes->addWidget(legend_);
  notes->addWidget(caveat_);
  layout->addLayout(notes);
  layout->addLayout(worst_head);
  layout->addWidget(worst_, 5);
  worst_->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Ignored);
  worst_->setMinimumHeight(52);

  connect(histogram_, &HistogramPlot::bars_picked, &feed, &DistributionFeed::pick_durations);
  connect(unpick_, &QToolButton::clicked, this, [this] { feed_.pick_durations(std::nullopt); });
  connect(&feed, &DistributionFeed::changed, this, &DistributionPanel::refresh);
  connect(&feed, &DistributionFeed::tail_changed, this, &DistributionPanel::show_tail);
  connect(split_->menu(), &QMenu::aboutToShow, this, &DistributionPanel::offer_keys);
  connect(legend_, &ChipRow::clicked, &tags, &TagChoice::toggle);
  connect(&Theme::instance(), &Theme::changed, this, &DistributionPanel::refresh);
  refresh();
}

std::span<const std::string> DistributionPanel::tag_keys() const {
  const std::optional<query::Subject>& subject = feed_.distribution().subject;
  return subject && outline_.digest.axis.is_time() ? outline_.tag_keys_of(*subject)
                                                   : std::span<const std::string>();
}

void DistributionPanel::offer_keys() {
  QMenu& menu = *split_->menu();
  menu.clear();
  const auto offer = [&](const QString& text, const std::optional<std::string>& key) {
    QAction* action = menu.addAction(without_mnemonics(fontMetrics().elidedText(text, Qt::ElideMiddle, 400)));
    action->setCheckable(true);
    action->setChecked(key == feed_.distribution().split_key);
    connect(action, &QAction::triggered, this, [this, key] { tags_.split_by(key); });
  };
  offer("Do not split", std::nullopt);
  menu.addSeparator();
  for (const std::string& key : tag_keys()) offer(shown(key), key);
}

void DistributionPanel::split_by_next_key() {
  std::vector<std::string> keys(tag_keys().begin(), tag_keys().end());
  const std::vector<query::Explanation>& calls = feed_.distribution().calls;
  const auto blamed = std::ranges::find_if(calls, [](const auto& call) { return call.suspect.has_value(); });
  std::stable_partition(keys.begin(), keys.end(), [&](const std::string& key) {
    return blamed != calls.end() && key == blamed->suspect->condition.key();
  });
  const auto now = std::find(keys.begin(), keys.end(), tags_.split_key());
  const auto next = now == keys.end() ? keys.begin() : now + 1;
  tags_.split_by(next == keys.end() ? std::nullopt : std::optional(*next));
}

void DistributionPanel::show_split(const Shapes& shapes) {
  const query::Distribution& distribution = shapes.main;
  const std::optional<std::string>& key = distribution.split_key;
  split_->setVisible(!tag_keys().empty());
  split_->setText((key ? "by " + without_mnemonics(fontMetrics().elidedText(shown(*key), Qt::ElideRight, 70))
                       : "by tag") +
                  " ▾");
  split_->setToolTip(as_tooltip(key ? "Split by " + shown(*key) : "Split by a tag (G)"));
  set_tone(split_, key ? "accent" : "");
  std::vector<ChipRow::Chip> chips;
  for (std::size_t place = 0; place < distribution.parts.size(); ++place) {
    const query::SplitPart& part = distribution.parts[place];
    if (part.calls.count > 0)
      chips.push_back({shown(part.label()), part.condition, part.condition && tags_.has(*part.condition),
                       part.is_suspect, shapes.colour_of(place)});
  }
  legend_->show_chips(std::move(chips));

  QStringList notes;
  if (distribution.subject && distribution.subject->kind != query::Subject::Kind::scope &&
      !tags_.filter().empty())
    notes.append("Not filtered, since only calls have tags.");
  for (const std::string& notice : distribution.notices) notes.append(sentence(notice));
  caveat_->setText(notes.join(' '));
  caveat_->setToolTip(as_tooltip(caveat_->text()));
  caveat_->setVisible(!notes.isEmpty());
}

void DistributionPanel::refresh() {
  const query::Distribution& distribution = feed_.distribution();
  const query::Subject subject = distribution.subject.value_or(query::Subject());
  const std::optional<double> hz = outline_.digest.clock_hz;
  const bool per_interval = subject.kind == query::Subject::Kind::counter &&
                            outline_.counter(subject.counter_id()).kind != CounterKind::gauge;
  const char* what = subject.kind == query::Subject::Kind::event_type ? "  ·  cost"
                     : per_interval                                   ? "  ·  per interval"
                     : subject.is_of_turns()                          ? ""
                                                                      : "  ·  distribution";
  QStringList conditions;
  for (const TagCondition& condition : distribution.tags) conditions.append(shown(condition.text()));
  title_->setText(distribution.subject
                      ? shown(subject.name) + (conditions.isEmpty() ? what : "  ·  " + conditions.join(", "))
                      : "Distribution");
  in_cycles_->setVisible(distribution.is_timed() && hz > 0.0);

  Shapes shapes{distribution, std::nullopt, {}, in_cycles_->isChecked() && hz > 0.0 ? hz : std::nullopt};
  if (distribution.is_timed()) shapes.budgets = outline_.budgets_of(subject);
  show_split(shapes);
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
  if (!distribution.tags.empty())
    text = format_amount(static_cast<double>(distribution.histogram.count())) + " of " +
           format_count_of(distribution.examined, "call") + " pass the filter";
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
