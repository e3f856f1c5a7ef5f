#include "widgets/inspector.hpp"

#include "base/units.hpp"
#include "core/text.hpp"
#include "plots/cause_style.hpp"
#include "style/theme.hpp"
#include "widgets/extent_chooser.hpp"

#include <QTimer>

namespace cs::ui {
namespace {

using query::Cause;

std::vector<std::pair<Cause, QString>> keys_of(const query::Breakdown& parts) {
  std::vector<std::pair<Cause, QString>> keys;
  if (parts.span_queued_ns)
    keys.emplace_back(Cause::queued,
                      "queued " + shown(format_duration(static_cast<double>(*parts.span_queued_ns))));
  for (const auto& [cause, words, time_ns] : {std::tuple{Cause::on_cpu, "on CPU ", parts.on_cpu_ns},
                                              {Cause::preempted, "preempted ", parts.preempted_ns},
                                              {Cause::blocked, "blocked ", parts.blocked_ns}}) {
    keys.emplace_back(cause, words + (time_ns ? shown(format_duration(static_cast<double>(*time_ns))) : "–"));
  }
  if (parts.page_faults)
    keys.emplace_back(Cause::page_faults,
                      shown(format_count_of(parts.page_faults.value_or(0), "page fault")));
  return keys;
}

class BreakdownBar : public QWidget {
 public:
  explicit BreakdownBar(const Spotlight& spotlight) : spotlight_(spotlight) { setFixedHeight(32); }

 protected:
  void paintEvent(QPaintEvent* /*event*/) override {
    if (!spotlight_.inspection()) return;
    const query::Explanation& call = spotlight_.inspection()->explanation;
    QPainter painter(this);
    paint_breakdown(painter, QRectF(0, 2, width(), 10), call);
    painter.setFont(small_font());
    painter.setPen(colours().text);
    QPoint at(0, 23);
    for (const auto& [cause, words] : keys_of(call.breakdown)) {
      const bool fits = at.x() + 16 + painter.fontMetrics().horizontalAdvance(words) <= width();
      if (fits || cause == call.cause) at.rx() += paint_key(painter, at, cause, words);
    }
  }

 private:
  const Spotlight& spotlight_;
};

QString describe_stretches(const query::Route& route, const query::Outline& outline) {
  constexpr qsizetype most_named = 3;
  QStringList threads;
  for (const Stretch& stretch : route.entered) {
    const QString title = title_of(outline.thread(stretch.thread));
    if (threads.size() <= most_named && !threads.contains(title)) threads.append(title);
  }
  if (threads.size() > most_named) threads.back() = "others";
  return (route.entered.size() == 1 ? "with one stretch"
                                    : QString("with %1 stretches").arg(route.entered.size())) +
         (threads.isEmpty() ? "" : " on " + threads.join(", ")) + ".";
}

// The explanation mentions the stacks only where they cover little.
QString describe_stacks(const query::Explanation& explained) {
  const query::Culprit& culprit = explained.culprit;
  if (culprit.coverage) {
    const bool waited = explained.cause == Cause::blocked || culprit.activity.awaited;
    return shown("Stacks cover " + format_share(*culprit.coverage) + " of the excess " +
                 (waited ? "in waits." : "on the CPU."));
  }
  if (explained.cause == Cause::queued) return "";
  const std::string& why = culprit.why_no_function;
  return why.empty() || why == explained.breakdown.why_unknown ? ""
                                                               : sentence("no function is named: " + why);
}

}  // namespace

Inspector::Inspector(Spotlight& spotlight, const query::Outline& outline, TagChoice& tags)
    : spotlight_(spotlight),
      outline_(outline),
      tags_(tags),
      headline_(new Label("", "heading")),
      facts_(new Label("", "small", "muted")),
      chips_(new ChipRow("call_tags", 1)),
      breakdown_(new BreakdownBar(spotlight)),
      parts_(new CostTable("Inside the call",
                           {.bar_column = "excess", .bar_length_column = "excess_ns", .is_tree = true},
                           CostTable::Kind::ranking)),
      culprit_(new CulpritView(spotlight, outline)),
      of_stacks_(make_segment("of_stacks")),
      of_parts_(make_segment("of_parts")) {
  headline_->setObjectName("explanation");
  headline_->setTextInteractionFlags(Qt::TextSelectableByMouse);
  headline_->setWordWrap(true);
  facts_->setObjectName("call_facts");
  facts_->setWordWrap(true);
  parts_->setObjectName("inside");
  parts_->setSortingEnabled(false);
  setFocusProxy(parts_);
  QBoxLayout* head = column_in(nullptr, {9, 4, 9, 2}, 2);
  for (QWidget* part : std::initializer_list<QWidget*>{headline_, facts_, chips_}) head->addWidget(part);
  QBoxLayout* choice = row_in(nullptr, {}, 6);
  choice->addWidget(breakdown_, 1);
  choice->addStretch();
  of_stacks_->setText("Stacks");
  of_parts_->setText("Inside");
  of_parts_->setToolTip("Its inner scopes, counters and events, beside a typical call's");
  for (QToolButton* segment : {of_stacks_, of_parts_}) {
    choice->addWidget(segment, 0, Qt::AlignRight);
    connect(segment, &QToolButton::clicked, this, [this, segment] {
      wants_parts_ = segment == of_parts_;
      show_page();
    });
  }
  head->addLayout(choice);
  QBoxLayout* layout = column_in(this);
  layout->addLayout(head);
  layout->addWidget(parts_, 1);
  layout->addWidget(culprit_, 1);
  culprit_->hide();
  culprit_->setMinimumHeight(60);
  parts_->setMinimumHeight(30);
  for (const auto signal : {&Spotlight::inspection_changed, &Spotlight::inspection_refreshed})
    connect(&spotlight, signal, this, &Inspector::refresh);
  connect(&tags, &TagChoice::filter_changed, this, &Inspector::show_tags);
  connect(chips_, &ChipRow::clicked, &tags, &TagChoice::toggle);
}

void Inspector::show_tags() {
  if (!spotlight_.inspection()) return;
  const query::Explanation& explained = spotlight_.inspection()->explanation;
  std::vector<ChipRow::Chip> chips;
  const auto add = [&](const TagCondition& condition, bool is_suspect) {
    chips.push_back({shown(condition.text()), condition, tags_.has(condition), is_suspect});
  };
  // A suspect that is a range has a chip beside that of the call's own value.
  if (explained.suspect) add(explained.suspect->condition, true);
  for (const Tag& tag : explained.tags) {
    const TagCondition condition(tag.key, tag.value);
    if (!explained.suspect || explained.suspect->condition != condition) add(condition, false);
  }
  chips_->show_chips(std::move(chips));
}

void Inspector::refresh() {
  if (!spotlight_.inspection()) return;
  const query::Explanation& explained = spotlight_.inspection()->explanation;
  const query::Breakdown& parts = explained.breakdown;
  const Name& name = outline_.name(explained.call.name);
  const bool is_a_turn = query::Subject::of(name).is_of_turns();
  headline_->setText(shown((is_a_turn ? "This turn" : name.text) + " took " + explained.line));
  show_tags();

  QStringList facts;
  if (explained.route.queued_ns) {
    facts.append("At " + shown(format_time(explained.call.start_ns(), microsecond)) + ", " +
                 describe_stretches(explained.route, outline_));
  } else if (!explained.call.folded) {
    facts.append("At " + shown(format_time(explained.call.start_ns(), microsecond)) + " on " +
                 title_of(outline_.thread(explained.call.outlier.thread)) + ".");
  }
  if (parts.migrations > 0)
    facts.append(
        shown("It moved between CPUs " + format_count_of(parts.migrations.value_or(0), "time") + "."));
  if (parts.on_cpu_ns && !parts.blocked_ns)
    facts.append("It was both blocked and preempted, and its counts cannot tell for how long each.");
  if (!parts.why_unknown.empty()) facts.append(sentence("the cause is unknown because " + parts.why_unknown));
  if (const QString stacks = describe_stacks(explained); !stacks.isEmpty()) facts.append(stacks);
  facts_->setText(facts.join(' '));

  QStringList words;
  for (const auto& [cause, text] : keys_of(parts)) words.append(text);
  breakdown_->setAccessibleName(words.join(", "));
  breakdown_->setVisible(parts.on_cpu_ns || parts.span_queued_ns);
  breakdown_->update();
  parts_->show_table(spotlight_.inspection()->parts);
  culprit_->show_chain(spotlight_.inspection()->chain);
  show_page();
}

void Inspector::show_page() {
  const bool has_chain = spotlight_.inspection() && !spotlight_.inspection()->chain.empty();
  const bool shows_chain = has_chain && !wants_parts_;
  of_stacks_->setChecked(shows_chain);
  of_parts_->setChecked(!shows_chain);
  for (QToolButton* segment : {of_stacks_, of_parts_}) segment->setVisible(has_chain);
  culprit_->setVisible(shows_chain);
  parts_->setVisible(!shows_chain);
  // The table has its final height only once the tab has been shown and laid out.
  QTimer::singleShot(0, this, &Inspector::scroll_to_excess);
}

Table Inspector::current_table() const {
  if (!spotlight_.inspection()) return {};
  return culprit_->isHidden()
             ? spotlight_.inspection()->parts
             : query::chain_table(spotlight_.inspection()->chain, outline_.definitions->threads);
}

void Inspector::scroll_to_excess() {
  if (!spotlight_.inspection()) return;
  if (const std::optional<std::size_t> row = spotlight_.inspection()->excess_row)
    parts_->scrollTo(parts_->rows().index(parts_->rows().row_showing(*row).value_or(0), 0));
}

}  // namespace cs::ui
