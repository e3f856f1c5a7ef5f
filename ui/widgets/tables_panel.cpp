#include "widgets/tables_panel.hpp"

#include "base/units.hpp"
#include "core/text.hpp"
#include "widgets/empty_reasons.hpp"
#include "widgets/inspector.hpp"
#include "widgets/output_view.hpp"
#include "widgets/thread_chooser.hpp"

namespace cs::ui {
namespace {

void sort_by(CostTable& view, std::string_view column) {
  if (const std::optional<std::size_t> place = view.rows().table().find_column(column))
    view.sortByColumn(static_cast<int>(*place), Qt::DescendingOrder);
}

// The report's log is for reading downwards. This one has the timeline's times, and units that suit each
// value.
void restyle_log(Table& events) {
  for (Column& column : events.columns) {
    if (column.name == "time_ns") column.title = "Time";
    if (column.name == "elapsed_ns") column = {column.name, Style::duration, "Elapsed"};
    if (column.name == "cost_ns") column = {column.name, Style::duration, "Cost"};
    if (column.name == "step_ns") column.title = "Step";
  }
}

}  // namespace

TablesPanel::TablesPanel(SessionView& view, const LiveRecording* live)
    : view_(view),
      bar_(new QTabBar),
      filter_(make_filter("Filter")),
      pages_(new QStackedWidget),
      empty_(new EmptyState),
      as_tree_(make_link("Call tree")),
      threads_link_(make_link("")),
      footnote_(new Label("", "small", "warning")),
      range_(new Label("", "small", "muted")),
      clear_range_(make_link("✕")) {
  lay_out();
  add_tabs(live);
  connect(bar_, &QTabBar::currentChanged, this, &TablesPanel::open_current);
  connect(as_tree_, &QToolButton::toggled, this, [this] {
    show_tab("scopes");
    open_current();
  });
  connect(threads_link_, &QToolButton::clicked, this, &TablesPanel::choose_threads);
  connect(filter_, &QLineEdit::textChanged, this, &TablesPanel::apply_filter);
  connect(clear_range_, &QToolButton::clicked, &view, &SessionView::clear_marks);
  connect(&view, &SessionView::table_changed, this, &TablesPanel::take_table);
  connect(&view, &SessionView::choice_changed, this, &TablesPanel::mark_subject);
  connect(&view, &SessionView::outline_changed, this, &TablesPanel::show_needed_tabs);
  connect(&view, &SessionView::inspection_changed, this, [this] {
    if (!view_.inspection() && current().name == "call") show_tab("scopes");
    show_needed_tabs();
    // Someone who is going through the listing keeps it.
    if (current().name != "calls") show_tab("call");
  });
  connect(&view.window(), &TimeWindow::changed, this, &TablesPanel::show_footer);
  show_needed_tabs();
  open_current();
}

void TablesPanel::lay_out() {
  setProperty("card", true);
  bar_->setObjectName("tabs");
  bar_->setAccessibleName("Tables");
  bar_->setDrawBase(false);
  bar_->setExpanding(false);
  filter_->setObjectName("table_filter");
  filter_->setProperty("type", "small");
  filter_->setFixedWidth(130);
  as_tree_->setObjectName("as_tree");
  as_tree_->setCheckable(true);
  threads_link_->setObjectName("threads");
  footnote_->setObjectName("table_note");
  range_->setObjectName("range");
  range_->setSizePolicy(QSizePolicy::Fixed, QSizePolicy::Preferred);
  clear_range_->setAccessibleName("Clear the selected range");
  clear_range_->setToolTip("Clear the selected range (Esc)");

  QBoxLayout* foot = row_in(nullptr, {8, 2, 9, 2}, 6);
  for (QToolButton* link : {as_tree_, threads_link_, clear_range_}) link->setProperty("scale", "small");
  foot->addWidget(filter_);
  foot->addWidget(as_tree_);
  foot->addWidget(threads_link_);
  foot->addWidget(footnote_, 1);
  foot->addWidget(range_);
  foot->addWidget(clear_range_);
  foot->addStrut(20);
  QBoxLayout* layout = column_in(this, {1, 1, 1, 2});
  layout->addWidget(bar_);
  layout->addWidget(pages_, 1);
  layout->addLayout(foot);
  pages_->addWidget(empty_);
}

TablesPanel::Tab TablesPanel::make_tab(std::string name, const QString& title, TableModel::Look look,
                                       CostTable::Kind kind) {
  auto* table = new CostTable(title, std::move(look), kind);
  table->setObjectName(QString::fromStdString(name));
  connect(table, &CostTable::row_chosen, this, &TablesPanel::choose_row);
  Tab tab{std::move(name), table, table};
  if (kind == CostTable::Kind::log) {
    tab.page = tab.listing = new Listing(table);
    connect(tab.listing, &Listing::wanted_changed, this, [this, listing = tab.listing] {
      if (!listing->is_at_end()) view_.window().follow(false);  // Otherwise its rows would slide away.
      watch();
    });
  }
  return tab;
}

void TablesPanel::add_tab(const QString& title, Tab tab) {
  pages_->addWidget(tab.page);
  tabs_.push_back(std::move(tab));
  bar_->addTab(title);
}

void TablesPanel::add_tabs(const LiveRecording* live) {
  using Kind = CostTable::Kind;
  const auto add = [this](const QString& title, const char* name, TableModel::Look look, Kind kind,
                          std::optional<Subject::Kind> chooses = {}) {
    add_tab(title, make_tab(name, title, std::move(look), kind));
    tabs_.back().chooses = chooses;
    return tabs_.back().view;
  };
  const TableModel::Look costs{{}, "total_ns", "busy_ns", "max_ns", "p50_ns"};
  tree_ = make_tab("tree", "Call tree", {{"path"}, "total_ns", "", "max_ns", "p50_ns", true}, Kind::ranking);
  tree_.chooses = Subject::Kind::scope;
  pages_->addWidget(tree_.page);
  for (CostTable* table : {add("Scopes", "scopes", costs, Kind::ranking, Subject::Kind::scope), tree_.view,
                           add("Stalls", "stalls", costs, Kind::ranking, Subject::Kind::stall)}) {
    table->give_way({"p999_ns", "mean_ns", "self_ns", "p99_ns"}, "max_ns");
    if (view_.window().live()) table->hide_by_default({"unfinished"});
    if (!view_.outline().digest.axis.is_time())
      table->hide_by_default({"total_ns", "self_ns", "mean_ns", "p50_ns", "p99_ns", "p999_ns", "max_ns"});
  }
  add("Event types", "event-types", {{}, "total_step_ns", "", "max_cost_ns", "p50_cost_ns"}, Kind::ranking,
      Subject::Kind::event_type)
      ->give_way({"mean_cost_ns", "p99_cost_ns", "mean_step_ns"}, "");
  add("Counters", "counters", {}, Kind::listing, Subject::Kind::counter)
      ->give_way({"samples", "instances"}, "instance_max");
  add("Calls", "calls", {{"start_ns", "thread", "depth"}, "duration_ns"}, Kind::log);
  add("Log", "events", {{"time_ns", "thread", "type"}, "step_ns"}, Kind::log)->give_way({"elapsed_ns"}, "");
  if (live != nullptr) add_tab("Output", {"output", new OutputView(*live)});
  add("Bookmarks", "bookmarks", {}, Kind::listing);
  add("Losses", "losses", {}, Kind::listing);
  add("Info", "info", {}, Kind::listing);
  add_tab("This call", {"call", new Inspector(view_)});
}

const TablesPanel::Tab& TablesPanel::current() const {
  return bar_->currentIndex() == 0 && as_tree_->isChecked()
             ? tree_
             : tabs_.at(static_cast<std::size_t>(bar_->currentIndex()));
}

int TablesPanel::place_of(std::string_view table) const {
  return static_cast<int>(
      std::find_if(tabs_.begin(), tabs_.end(), [&](const Tab& tab) { return tab.name == table; }) -
      tabs_.begin());
}

bool TablesPanel::knows_threads() const {
  return current().chooses == Subject::Kind::scope || current().chooses == Subject::Kind::stall;
}

void TablesPanel::show_needed_tabs() {
  const Outline& outline = view_.outline();
  // An empty tab says how a program can fill it, which is no use for a machine or a file of another tool.
  const bool recorded = !outline.digest.imported && !outline.whole_machine;
  const bool has_scopes = outline.has(NameKind::scope);
  const bool has_events = outline.has(NameKind::event_type);
  for (const auto& [name, needed] : {std::pair{"stalls", recorded},
                                     {"event-types", recorded || has_events},
                                     {"events", recorded || has_events},
                                     {"counters", recorded || !outline.counters.empty()},
                                     {"calls", has_scopes && outline.digest.axis.is_time()},
                                     {"scopes", recorded || has_scopes},
                                     {"losses", !outline.digest.losses.empty()},
                                     {"bookmarks", !outline.bookmarks.empty()},
                                     {"call", view_.inspection().has_value()}}) {
    if (bar_->isTabVisible(place_of(name)) != needed) bar_->setTabVisible(place_of(name), needed);
  }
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
  if (filter_->isHidden()) show_tab("scopes");
  filter_->setFocus();
  filter_->selectAll();
}

void TablesPanel::choose_threads() {
  const std::optional<query::ThreadFilter> chosen = ask_for_threads(this, view_.outline());
  if (!chosen) return;
  threads_ = *chosen;
  if (!knows_threads()) show_tab("scopes");
  open_current();
}

void TablesPanel::watch() {
  const Tab& tab = current();
  view_.watch_table({tab.view != nullptr ? tab.name : "", tab.filter.toStdString(),
                     knows_threads() ? threads_ : query::ThreadFilter(),
                     tab.listing != nullptr ? tab.listing->wanted() : query::PageWanted()});
}

void TablesPanel::open_current() {
  const QSignalBlocker quiet(filter_);
  filter_->setText(current().filter);
  filter_->setVisible(current().view != nullptr && current().name != "calls");
  notices_.clear();
  pages_->setCurrentWidget(current().page);
  watch();
  show_footer();
}

void TablesPanel::apply_filter(const QString& text) {
  (&current() == &tree_ ? tree_ : tabs_.at(static_cast<std::size_t>(bar_->currentIndex()))).filter = text;
  if (current().name == "events") return watch();
  current().view->rows().set_filter(text);
  mark_subject();
  show_rows_or_reason();
}

void TablesPanel::take_table(const std::string& name, const TableData& answer) {
  const Tab& tab = current();
  if (name != tab.name) return;
  const bool first = tab.view->rows().columnCount() == 0;
  Table table = answer.table;
  if (name == "events") restyle_log(table);
  if (tab.listing != nullptr) tab.listing->show_page(answer);
  tab.view->show_table(std::move(table));
  if (first) sort_by(*tab.view, name == "event-types" ? "total_step_ns" : "total_ns");
  listed_calls_ = answer.calls;
  notices_ = answer.notices;
  if (tab.listing != nullptr && tab.listing->is_paged())
    notices_.push_back(fmt::format("from row {} of {}; a range with fewer can be sorted",
                                   answer.first_row + 1, answer.all_rows));
  mark_subject();
  show_rows_or_reason();
  show_footer();
}

void TablesPanel::choose_row(int row) {
  const Tab& tab = current();
  const TableModel& rows = tab.view->rows();
  if (tab.chooses) {
    if (const std::optional<Subject> subject =
            view_.outline().find(*tab.chooses, plain_text(rows.at(row, rows.table().columns.front().name))))
      view_.choose(*subject);
  } else if (const auto* time_ns = std::get_if<std::int64_t>(&rows.at(row, "time_ns"))) {
    view_.show_moment({*time_ns, *time_ns});
  }
  for (const Call& call : listed_calls_) {
    if (rows.at(row, "start_ns") == Cell(call.start_ns) &&
        rows.at(row, "duration_ns") == Cell(call.duration_ns))
      return view_.open_call({call.name, {call.duration_ns, call.end_ns(), call.thread}});
  }
}

std::optional<Nanos> TablesPanel::chosen_bookmark() const {
  if (current().name != "bookmarks") return std::nullopt;
  const auto* time_ns =
      std::get_if<std::int64_t>(&current().view->rows().at(current().view->currentIndex().row(), "time_ns"));
  return time_ns == nullptr ? std::nullopt : std::optional(*time_ns);
}

// In the tree a scope may have several rows, so the one that was clicked stays.
void TablesPanel::mark_subject() {
  const std::optional<Subject>& subject = view_.subject();
  if (current().chooses && &current() != &tree_)
    current().view->mark(subject && subject->kind == current().chooses ? std::optional(subject->name)
                                                                       : std::nullopt);
}

void TablesPanel::show_rows_or_reason() {
  const bool has_rows = current().view->rows().rowCount() > 0;
  if (!has_rows)
    empty_->show_text(why_empty(
        view_, current().name, !current().filter.isEmpty() || (knows_threads() && threads_.any()), notices_));
  pages_->setCurrentWidget(has_rows ? current().page : empty_);
}

void TablesPanel::show_footer() {
  const TimeWindow& window = view_.window();
  const bool follows_range = current().chooses || current().listing != nullptr;
  const bool pinned = window.selection() || (window.following() && window.statistics_start_ns());
  const query::Axis& axis = view_.outline().digest.axis;
  const TimeRange range = window.figures().within(window.whole());
  range_->setText(!follows_range ? ""
                  : axis.is_time() || range == window.whole()
                      ? window.describe_figures()
                      : shown(axis.format(range.from, 1) + " to " + axis.format(range.to, 1)));
  set_tone(range_, pinned ? "warning" : "muted");
  clear_range_->setVisible(follows_range && pinned);

  as_tree_->setVisible(current().chooses == Subject::Kind::scope && view_.outline().has(NameKind::scope));
  threads_link_->setVisible(knows_threads() && (pages_->currentWidget() != empty_ || threads_.any()));
  threads_link_->setText((threads_.tid   ? QString("Thread %1").arg(*threads_.tid)
                          : threads_.pid ? QString("Process %1").arg(*threads_.pid)
                                         : "All threads") +
                         " ▾");
  set_tone(threads_link_, threads_.any() ? "warning" : "");
  QStringList notes;
  for (const std::string& notice : pages_->currentWidget() == empty_ ? query::Notices() : notices_)
    notes.append(sentence(notice));
  footnote_->setText(notes.join(' '));
  footnote_->setToolTip(as_tooltip(footnote_->text()));
}

Table TablesPanel::current_table() const {
  if (current().view != nullptr) return current().view->rows().visible_table();
  if (current().name == "call") return view_.inspection().value_or(Inspection()).parts;
  Table lines({{"output"}});
  for (const QString& line : static_cast<QPlainTextEdit*>(current().page)->toPlainText().split('\n'))
    lines.add({line.toStdString()});
  return lines;
}

}  // namespace cs::ui
