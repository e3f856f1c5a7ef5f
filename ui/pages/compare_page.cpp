#include "pages/compare_page.hpp"

#include "core/text.hpp"
#include "query/comparison.hpp"

#include <QPushButton>

namespace cs::ui {
namespace {

constexpr const char* method =
    "The interval allows for bursts, and for what differs between any two runs. Slower or faster means that "
    "all of it lies on one side of zero.";

// A verdict lends its colour to the change that it is about. The worst call has no verdict.
TableModel::Emphasis emphasise_verdict(const Table& table, std::size_t row, std::size_t place) {
  using query::Verdict;
  static const std::map<std::string_view, const char*> judged_by{
      {"tail", "tail"}, {"p99_change", "tail"}, {"verdict", "verdict"}, {"p50_change", "verdict"}};
  const std::string& column = table.columns[place].name;
  if (column == "p99_interval") return TableModel::Emphasis::faint;
  const auto judge = judged_by.find(column);
  if (judge == judged_by.end()) return TableModel::Emphasis::none;
  const auto is = [&](Verdict verdict) {
    return table.at(row, judge->second) == Cell(query::name_of(verdict));
  };
  const std::optional<double> change = number_in(table.rows[row][place]);
  if (is(Verdict::slower) && change.value_or(1) > 0) return TableModel::Emphasis::alarm;
  if (is(Verdict::faster) && change.value_or(-1) < 0) return TableModel::Emphasis::good;
  return is(Verdict::within_noise) || is(Verdict::too_few_calls) ? TableModel::Emphasis::faint
                                                                 : TableModel::Emphasis::none;
}

QString as_sentences(const query::Notices& notices, QChar separator) {
  QStringList sentences;
  for (const std::string& notice : notices) sentences.append(sentence(notice));
  return sentences.join(separator);
}

// That of the name that the run after spent most of its time in, which the dashboard opens on too.
int busiest_row(const TableModel& rows) {
  const auto share = [&rows](int row) {
    return number_in(rows.at(row, "after_count")) > 1 ? number_in(rows.at(row, "after_share")) : std::nullopt;
  };
  int busiest = 0;
  for (int row = 1; row < rows.rowCount(); ++row) busiest = share(row) > share(busiest) ? row : busiest;
  return busiest;
}

QFrame* in_card(QWidget* content) {
  QFrame* card = make_card();
  column_in(card, {4, 0, 4, 4})->addWidget(content);
  return card;
}

}  // namespace

ComparePage::ComparePage()
    : sides_{new SideChooser("Before"), new SideChooser("After")},
      machine_(new Label("", "", "warning")),
      note_(new Label("", "small", "muted")),
      scopes_(new CostTable("Changes in scopes", {.bar_column = "impact_ns", .emphasis = emphasise_verdict},
                            CostTable::Kind::ranking)),
      counters_(new CostTable("Changes in counters", {}, CostTable::Kind::ranking)),
      plots_title_(new Label("", "heading")),
      verdict_(new Label("", "heading")),
      histogram_(new HistogramPlot),
      percentiles_(new PercentilePlot) {
  scopes_->setObjectName("changes");
  scopes_->give_way({"before_p50_ns", "after_count", "after_rate", "before_share", "after_p50_ns",
                     "max_change", "after_share", "impact_ns", "count_change", "rate_change"},
                    "");
  machine_->setObjectName("compare_machine");
  machine_->setWordWrap(true);
  machine_->hide();
  verdict_->setObjectName("compare_verdict");
  counters_->setObjectName("counter_changes");
  note_->setObjectName("compare_note");
  note_->setWordWrap(true);
  setFocusProxy(scopes_);

  auto* swap = new QPushButton("⇅ Swap");
  swap->setObjectName("swap");
  QBoxLayout* choosers = column_in(nullptr, {}, 6);
  for (SideChooser* side : sides_) {
    choosers->addWidget(side);
    connect(side, &SideChooser::changed, this, &ComparePage::refresh);
  }
  QBoxLayout* head = row_in(nullptr, {}, 14);
  head->addWidget(new Label("Compare", "headline"), 0, Qt::AlignTop);
  head->addLayout(choosers, 1);
  head->addWidget(swap);

  QBoxLayout* row = row_in(plots_, {}, 8);
  row->addWidget(make_plots(), 5);
  row->addWidget(in_card(counters_), 2);
  parts_->setHandleWidth(8);
  parts_->setChildrenCollapsible(false);
  parts_->addWidget(in_card(scopes_));
  parts_->addWidget(plots_);
  parts_->addWidget(flame_);
  flame_->hide();
  parts_->setSizes({5200, 4800, 0});

  QBoxLayout* layout = column_in(this, {20, 14, 20, 10}, 10);
  layout->addLayout(head);
  layout->addWidget(machine_);
  layout->addWidget(parts_, 1);
  layout->addWidget(note_);

  connect(swap, &QPushButton::clicked, this, [this] { compare({sides_[1]->side(), sides_[0]->side()}); });
  connect(scopes_, &CostTable::row_chosen, this, [this](int chosen) {
    const std::string name = plain_text(scopes_->rows().at(chosen, "name"));
    preferred_ = name;
    show_verdict(chosen);
    view_.choose(name);
    flame_->follow(name);
  });
  connect(&view_, &ComparisonView::compared, this, &ComparePage::take_table);
  connect(&view_, &ComparisonView::compared, this, [this] {
    if (scopes_->rows().rowCount() == 0) flame_->follow(std::nullopt);
  });
  connect(&view_, &ComparisonView::failed, this, [this](const QString& message) {
    take_table({}, {});
    say(message, "alarm");
  });
  connect(&view_, &ComparisonView::chosen, this, [this](const std::array<query::Distribution, 2>& both) {
    plots_title_->setText(shown(both[1].subject.value_or(query::Subject()).name));
    histogram_->show_shapes({both[1], both[0]});
    percentiles_->show_shapes({both[1], both[0]});
  });
}

QWidget* ComparePage::make_plots() {
  QFrame* card = make_card();
  QBoxLayout* head = row_in(nullptr, {14, 8, 14, 0}, 16);
  head->addWidget(plots_title_);
  head->addWidget(verdict_, 1);
  head->addWidget(new Label("□ ┄ before, scaled to as many calls", "small", "warning"));
  head->addWidget(new Label("■ ─ after", "small", "accent"));
  QBoxLayout* plots = row_in(nullptr);
  plots->addWidget(histogram_, 1);
  plots->addWidget(percentiles_, 1);
  QBoxLayout* layout = column_in(card, {1, 1, 1, 5});
  layout->addLayout(head);
  layout->addLayout(plots, 1);
  return card;
}

void ComparePage::compare(const ComparisonView::Sides& sides) {
  for (std::size_t which = 0; which < sides.size(); ++which) sides_.at(which)->set_side(sides.at(which));
  refresh();
}

void ComparePage::show_flame(bool on) {
  if (flame_->isHidden() != on) return;
  plots_->setVisible(!on);
  flame_->setVisible(on);
  parts_->setSizes(on ? QList{3000, 0, 7000} : QList{5200, 4800, 0});
}

void ComparePage::refresh() {
  try {
    const ComparisonView::Sides sides{sides_[0]->checked_side(), sides_[1]->checked_side()};
    say("Comparing…", "muted");
    view_.compare(sides);
  } catch (const Error& error) {
    take_table({}, {});
    say(sentence(error.what()), "alarm");
  }
}

void ComparePage::take_table(const query::Comparison& comparison, const query::Notices& notices) {
  table_ = comparison.as_one_table();
  const auto& [scopes, counters, machine] = comparison;
  machine_->setText(as_sentences(machine, '\n'));
  machine_->setVisible(!machine.empty());
  scopes_->show_table(scopes);
  counters_->show_table(counters);
  scopes_->clearSelection();
  flame_->clear();
  plots_title_->clear();
  verdict_->clear();
  const Shapes none{{.subject = query::Subject(), .why_empty = "No scopes to compare"}};
  histogram_->show_shapes(none);
  percentiles_->show_shapes(none);
  scopes_->selectRow(scopes_->rows().row_with_key(preferred_).value_or(busiest_row(scopes_->rows())));
  say((as_sentences(notices, ' ') + ' ' + method).trimmed(), notices.empty() ? "muted" : "warning");
}

void ComparePage::show_verdict(int row) {
  const TableModel& rows = scopes_->rows();
  const auto text = [&](const char* column) { return rows.display(row, column); };
  const QString tail = text("tail");
  verdict_->setText(
      tail.isEmpty()
          ? text("verdict")
          : QString("p99 %1 → %2, %3; worst %4 → %5")
                .arg(text("before_p99_ns"), text("after_p99_ns"),
                     text("p99_interval").isEmpty() ? tail : tail + " (" + text("p99_interval") + ")",
                     text("before_max_ns"), text("after_max_ns")));
  set_tone(verdict_, tail == query::name_of(query::Verdict::slower)   ? "alarm"
                     : tail == query::name_of(query::Verdict::faster) ? "good"
                                                                      : "muted");
}

void ComparePage::say(const QString& words, const char* tone) {
  note_->setText(words);
  set_tone(note_, tone);
}

}  // namespace cs::ui
