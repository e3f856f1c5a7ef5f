#include "widgets/tables_panel.hpp"

#include "core/text.hpp"
#include "widgets/theme.hpp"

#include <QHeaderView>
#include <QScrollBar>

namespace cs::ui {
namespace {

constexpr const char* how_to_add_a_scope = R"(#include <cyclescope/cyclescope.hpp>
CYCLESCOPE("decode");  // times the enclosing block
target_link_libraries(app PRIVATE cyclescope::probe))";

void sort_by(CostTable& view, std::string_view column) {
  if (const std::optional<std::size_t> place = view.rows().table().find_column(column))
    view.sortByColumn(static_cast<int>(*place), Qt::DescendingOrder);
}

}  // namespace

TablesPanel::TablesPanel(SessionView& view, const LiveRecording* live)
    : view_(view),
      bar_(new QTabBar),
      filter_(make_filter("Filter")),
      range_(new Label("", "small", "muted")),
      clear_range_(make_link("✕")),
      pages_(new QStackedWidget),
      empty_(new EmptyState),
      footnote_(new Label("", "small", "muted")) {
  setProperty("card", true);
  bar_->setObjectName("tabs");
  bar_->setAccessibleName("Tables");
  bar_->setDrawBase(false);
  bar_->setExpanding(false);
  bar_->setUsesScrollButtons(false);
  filter_->setObjectName("table_filter");
  filter_->setProperty("type", "small");
  filter_->setMinimumWidth(64);
  filter_->setMaximumWidth(130);
  range_->setObjectName("range");
  clear_range_->setAccessibleName("Clear the selected range");
  clear_range_->setToolTip("Clear the selected range (Esc)");
  footnote_->setContentsMargins(9, 3, 9, 2);

  QBoxLayout* layout = column_in(this, {1, 1, 1, 5});
  QBoxLayout* head = row_in(nullptr, {2, 0, 8, 0}, 8);
  head->addWidget(bar_);
  head->addStretch();
  head->addWidget(range_);
  head->addWidget(clear_range_);
  head->addWidget(filter_);
  layout->addLayout(head);
  layout->addWidget(pages_, 1);
  layout->addWidget(footnote_);
  pages_->addWidget(empty_);

  using Kind = CostTable::Kind;
  add_tab("Scopes", {"scopes", nullptr, Subject::Kind::scope},
          {{}, "total_ns", "busy_ns", "max_ns", "p50_ns"}, Kind::ranking)
      ->hide_by_default(view.window().live() ? std::vector<std::string>{"unfinished"}
                                             : std::vector<std::string>{});
  add_tab("Event types", {"event-types", nullptr, Subject::Kind::event_type},
          {{}, "total_step_ns", "", "max_cost_ns", "p50_cost_ns"}, Kind::ranking)
      ->hide_by_default({"mean_cost_ns"});
  add_tab("Counters", {"counters", nullptr, Subject::Kind::counter}, {}, Kind::listing)
      ->hide_by_default({"instances", "instance_avr", "instance_min", "instance_max"});
  add_tab("Log", {"events"}, {{"time_ns", "thread", "type"}}, Kind::log);
  if (live != nullptr) add_output_tab(*live);
  add_tab("Losses", {"losses"}, {}, Kind::listing);
  add_tab("Info", {"info"}, {}, Kind::listing);

  const auto show_losses = [this] {
    bar_->setTabVisible(place_of("losses"), !view_.outline().digest.losses.empty());
  };
  connect(bar_, &QTabBar::currentChanged, this, &TablesPanel::open_current);
  connect(filter_, &QLineEdit::textChanged, this, &TablesPanel::apply_filter);
  connect(clear_range_, &QToolButton::clicked, &view, &SessionView::clear_marks);
  connect(&view, &SessionView::table_changed, this, &TablesPanel::take_table);
  connect(&view, &SessionView::choice_changed, this, &TablesPanel::mark_subject);
  connect(&view, &SessionView::outline_changed, this, show_losses);
  connect(&view.window(), &TimeWindow::changed, this, &TablesPanel::show_range);
  show_losses();
  open_current();
}

CostTable* TablesPanel::add_tab(const QString& title, Tab tab, TableModel::Look look, CostTable::Kind kind) {
  tab.view = new CostTable(title, std::move(look), kind);
  tab.view->setObjectName(QString::fromStdString(tab.table));
  connect(tab.view, &CostTable::row_chosen, this, [this, tab](int row) { choose_row(tab, row); });
  pages_->addWidget(tab.view);
  tabs_.push_back(tab);
  bar_->addTab(title);
  return tab.view;
}

void TablesPanel::add_output_tab(const LiveRecording& live) {
  output_ = new QPlainTextEdit(live.output());
  output_->setObjectName("output");
  output_->setAccessibleName("The command's output");
  output_->setReadOnly(true);
  output_->setFont(code_font());
  output_->setMaximumBlockCount(10'000);
  output_->setLineWrapMode(QPlainTextEdit::NoWrap);
  output_->setPlaceholderText(
      "The command has printed nothing. Many programs hold their output back when it does not go to a "
      "terminal.");
  connect(&live, &LiveRecording::printed, this, [this](const QString& text) {
    QScrollBar* scroll = output_->verticalScrollBar();
    const bool at_end = scroll->value() == scroll->maximum();
    QTextCursor end(output_->document());
    end.movePosition(QTextCursor::End);
    constexpr int longest_line = 4000;
    if (end.positionInBlock() > longest_line) end.insertBlock();
    end.insertText(text);
    if (at_end) scroll->setValue(scroll->maximum());
  });
  pages_->addWidget(output_);
  tabs_.emplace_back();
  bar_->addTab("Output");
}

int TablesPanel::place_of(std::string_view table) const {
  return static_cast<int>(
      std::find_if(tabs_.begin(), tabs_.end(), [&](const Tab& tab) { return tab.table == table; }) -
      tabs_.begin());
}

void TablesPanel::show_tab(std::string_view table) {
  if (const int place = place_of(table); bar_->isTabVisible(place)) bar_->setCurrentIndex(place);
}

void TablesPanel::step_tab(int by) {
  int place = bar_->currentIndex();
  do {
    place = (place + by + bar_->count()) % bar_->count();
  } while (!bar_->isTabVisible(place));
  bar_->setCurrentIndex(place);
}

void TablesPanel::focus_filter() {
  filter_->setFocus();
  filter_->selectAll();
}

void TablesPanel::open_current() {
  const QSignalBlocker quiet(filter_);
  filter_->setText(current().filter);
  filter_->setEnabled(current().view != nullptr);
  view_.watch_table(current().table, current().filter.toStdString());
  footnote_->hide();
  pages_->setCurrentWidget(current().view != nullptr ? static_cast<QWidget*>(current().view) : output_);
  show_range();
}

void TablesPanel::apply_filter(const QString& text) {
  Tab& tab = tabs_.at(static_cast<std::size_t>(bar_->currentIndex()));
  tab.filter = text;
  if (tab.table == "events") return view_.watch_table(tab.table, text.toStdString());
  tab.view->rows().set_filter(text);
  mark_subject();
  show_rows_or_reason();
}

void TablesPanel::take_table(const std::string& name, const Table& table) {
  if (name != current().table) return;
  CostTable& rows = *current().view;
  const bool first = rows.rows().columnCount() == 0;
  rows.show_table(table);
  if (first) sort_by(rows, name == "scopes" ? "total_ns" : "total_step_ns");
  footnote_->setText(
      QString(
          "These are the newest %L1 events. Narrow the range to see earlier ones; an export has them all.")
          .arg(table.rows.size()));
  footnote_->setVisible(name == "events" && table.rows.size() == SessionView::max_log_rows);
  mark_subject();
  show_rows_or_reason();
  show_range();
}

void TablesPanel::choose_row(const Tab& tab, int row) {
  const TableModel& rows = tab.view->rows();
  if (tab.chooses) {
    if (const std::optional<Subject> subject = view_.outline().find(*tab.chooses, rows.key_at(row)))
      view_.choose(*subject);
  } else if (const auto* time_ns = std::get_if<std::int64_t>(&rows.at(row, "time_ns"))) {
    view_.show_moment({*time_ns, *time_ns});
  }
}

void TablesPanel::mark_subject() {
  const std::optional<Subject>& subject = view_.subject();
  if (current().chooses)
    current().view->mark(subject && subject->kind == current().chooses ? std::optional(subject->name)
                                                                       : std::nullopt);
}

void TablesPanel::show_rows_or_reason() {
  const bool has_rows = current().view->rows().rowCount() > 0;
  if (!has_rows) empty_->show_text(why_empty());
  pages_->setCurrentWidget(has_rows ? static_cast<QWidget*>(current().view) : empty_);
}

EmptyState::Text TablesPanel::why_empty() const {
  const Outline& outline = view_.outline();
  const QString yet = view_.window().live() ? " yet" : "";
  const bool about_scopes = current().table == "scopes";
  if (about_scopes && !outline.has(NameKind::scope)) {
    return {"No scopes in this program" + yet,
            "Its counters are recorded all the same. To time every call of a piece of code, add these three "
            "lines:",
            how_to_add_a_scope};
  }
  if (current().table.starts_with("event") && !outline.has(NameKind::event_type)) {
    return {"No events in this program" + yet,
            "An event marks a moment on the timeline, with a type and a text:",
            R"(CYCLESCOPE_EVENT("queue", "pushed %d", id);)"};
  }
  if (!current().filter.isEmpty()) return {"Nothing matches the filter"};
  return {"Nothing in this range", "Zoom out, or press Home to see the whole session."};
}

void TablesPanel::show_range() {
  const TimeWindow& window = view_.window();
  const bool follows_range = current().chooses || current().table == "events";
  const bool pinned = window.selection() || (window.following() && window.statistics_start_ns());
  range_->setText(follows_range ? window.describe_figures() : "");
  set_tone(range_, pinned ? "warning" : "muted");
  clear_range_->setVisible(follows_range && pinned);
}

Table TablesPanel::current_table() const {
  if (current().view != nullptr) return current().view->rows().visible_table();
  Table lines({{"output"}});
  for (const QString& line : output_->toPlainText().split('\n')) lines.add({line.toStdString()});
  return lines;
}

}  // namespace cs::ui
