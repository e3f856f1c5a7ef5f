#include "widgets/tables_panel.hpp"

#include "base/units.hpp"
#include "core/text.hpp"
#include "style/lettering.hpp"
#include "widgets/empty_reasons.hpp"
#include "widgets/extent_chooser.hpp"
#include "widgets/inspector.hpp"
#include "widgets/long_read_bar.hpp"
#include "widgets/output_view.hpp"
#include "widgets/thread_chooser.hpp"

#include <QCoreApplication>
#include <QScopedValueRollback>
#include <QStyle>

namespace cs::ui {
namespace {

void sort_by(CostTable& view, std::string_view column) {
  if (const std::optional<std::size_t> place = view.rows().table().find_column(column))
    view.sortByColumn(static_cast<int>(*place), Qt::DescendingOrder);
}

// The report's log is in fixed microseconds. The dashboard's has the timeline's times, and a unit for each
// value.
void restyle_log(Table& events) {
  for (Column& column : events.columns) {
    if (column.name == "time_ns") column.title = "Time";
    if (column.name == "elapsed_ns") column = {column.name, Style::duration, "Elapsed"};
    if (column.name == "cost_ns") column = {column.name, Style::duration, "Cost"};
    if (column.name == "step_ns") column.title = "Step";
  }
}

TableModel::Emphasis emphasise_suspect(const Table& tags, std::size_t row, std::size_t column) {
  const std::string& name = tags.columns[column].name;
  const bool is_telling = name == "tag" || name == "value" || name == "tail_share" || name == "suspect";
  return is_telling && !is_missing(tags.at(row, "suspect")) ? TableModel::Emphasis::alarm
                                                            : TableModel::Emphasis::none;
}

}  // namespace

TablesPanel::TablesPanel(TableFeed& feed, const OutlineFeed& outline_feed, TimeWindow& window,
                         SubjectChoice& subjects, TagChoice& tags, Spotlight& spotlight,
                         ProfileChoice& profile, const LiveRecording* live)
    : feed_(feed),
      outline_(outline_feed.outline()),
      window_(window),
      subjects_(subjects),
      tags_(tags),
      spotlight_(spotlight),
      profile_(profile),
      bar_(new QTabBar),
      filter_(make_filter("Filter")),
      pages_(new QStackedWidget),
      empty_(new EmptyState),
      as_tree_(make_link("Call tree")),
      by_pool_(make_link("By pool")),
      threads_link_(make_link("")),
      extent_(make_extent_menu(profile)),
      footnote_(new Label("", "small", "warning")),
      range_(new Label("", "small", "muted")),
      clear_range_(make_link("✕")) {
  lay_out();
  add_tabs(live);
  connect(bar_, &QTabBar::currentChanged, this, &TablesPanel::open_current);
  connect(bar_, &QTabBar::currentChanged, this, [this] { follows_subject_ &= is_switching_; });
  for (const QToolButton* grouping : {as_tree_, by_pool_}) {
    connect(grouping, &QToolButton::toggled, this, &TablesPanel::open_current);
    connect(grouping, &QToolButton::clicked, this, [this] { follows_subject_ = false; });
  }
  connect(&subjects, &SubjectChoice::timed_subject_changed, this, &TablesPanel::follow_subject);
  connect(threads_link_, &QToolButton::clicked, this, &TablesPanel::choose_threads);
  connect(filter_, &QLineEdit::textChanged, this, &TablesPanel::apply_filter);
  connect(clear_range_, &QToolButton::clicked, &spotlight, &Spotlight::clear);
  connect(&feed, &TableFeed::changed, this, &TablesPanel::take_table);
  connect(&subjects, &SubjectChoice::changed, this, &TablesPanel::highlight_choice);
  connect(&subjects, &SubjectChoice::timed_subject_changed, this, &TablesPanel::show_footer);
  connect(&tags, &TagChoice::filter_changed, this, [this] {
    highlight_choice();
    show_footer();
  });
  connect(&outline_feed, &OutlineFeed::changed, this, &TablesPanel::show_needed_tabs);
  connect(&outline_feed, &OutlineFeed::changed, this, &TablesPanel::follow_subject);
  connect(&spotlight, &Spotlight::inspection_changed, this, &TablesPanel::follow_inspection);
  connect(&window, &TimeWindow::changed, this, &TablesPanel::show_footer);
  show_needed_tabs();
  follow_subject();
  open_current();
}

// A program that marks no scopes has its turns to show, or else its waits. One that failed at once has only
// that to say.
TableId TablesPanel::home_table() const {
  if (failed_at_once(outline_.digest)) return TableId::scopes;
  if (const std::optional<query::Subject>& subject = subjects_.timed_subject();
      subject && subject->is_of_turns())
    return table_of(subject->kind);
  const bool is_too_young_to_tell = window_.live() && outline_.digest.progress.end_ns < second;
  const bool has_only_waits = outline_.sampling != query::Sampling::none && !outline_.has(NameKind::scope) &&
                              !outline_.has(NameKind::turn);
  return has_only_waits && !is_too_young_to_tell ? TableId::waits : TableId::scopes;
}

void TablesPanel::follow_subject() {
  if (follows_subject_ && !spotlight_.inspection()) switch_to(home_table());
}

void TablesPanel::follow_inspection() {
  const std::optional<query::Inspection>& inspection = spotlight_.inspection();
  if (!inspection && current().id == TableId::call) switch_to(home_table());
  if (inspection) bar_->setTabText(place_of(TableId::call), profile_.title(Extent::call));
  show_needed_tabs();
  // A user who opens calls from the listing is going through it, so it stays in view. So do the tables that
  // follow the call.
  if (current().id != TableId::calls && !is_of_profile(current().id)) switch_to(TableId::call);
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
  by_pool_->setObjectName("by_pool");
  by_pool_->setCheckable(true);
  by_pool_->setToolTip("Take threads together whose names differ only in the digits at their end (T)");
  threads_link_->setObjectName("threads");
  footnote_->setObjectName("table_note");
  footnote_->setWordWrap(true);
  footnote_->setAlignment(Qt::AlignTop);
  footnote_->setContentsMargins(9, 2, 9, 0);
  footnote_->hide();
  range_->setObjectName("range");
  range_->setSizePolicy(QSizePolicy::Fixed, QSizePolicy::Preferred);
  clear_range_->setAccessibleName("Clear the selected range");
  clear_range_->setToolTip("Clear the selected range (Esc)");

  QBoxLayout* foot = row_in(foot_, {8, 2, 9, 2}, 6);
  for (QToolButton* link : {as_tree_, by_pool_, threads_link_, clear_range_})
    link->setProperty("scale", "small");
  foot->addWidget(filter_);
  foot->addWidget(as_tree_);
  foot->addWidget(by_pool_);
  foot->addWidget(extent_);
  foot->addWidget(threads_link_);
  foot->addStretch();
  foot->addWidget(range_);
  foot->addWidget(clear_range_);
  foot->addStrut(20);
  QBoxLayout* layout = column_in(this, {1, 1, 1, 2});
  layout->addWidget(bar_);
  layout->addWidget(pages_, 1);
  layout->addWidget(footnote_);
  layout->addWidget(make_long_read_bar(feed_.whole_read()));
  layout->addWidget(foot_);
  pages_->addWidget(empty_);
}

TablesPanel::Tab TablesPanel::make_tab(TableId id, const QString& title, TableModel::Look look,
                                       CostTable::Kind kind) {
  auto* table = new CostTable(title, std::move(look), kind);
  table->setObjectName(name_of(id));
  connect(table, &CostTable::row_chosen, this, &TablesPanel::choose_row);
  Tab tab{id, table, table};
  if (kind == CostTable::Kind::log) {
    tab.page = tab.listing = new Listing(table);
    connect(tab.listing, &Listing::wanted_changed, this, [this, listing = tab.listing] {
      if (!listing->is_at_end()) window_.follow(false);  // Live rows would slide away.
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
  const auto add = [this](const QString& title, TableId id, TableModel::Look look, Kind kind) {
    add_tab(title, make_tab(id, title, std::move(look), kind));
    return tabs_.back().view;
  };
  const TableModel::Look costs{{}, "total_ns", "busy_ns", "max_ns", "p50_ns"};
  tree_ = make_tab(TableId::tree, "Call tree", {{"path"}, "total_ns", "", "max_ns", "p50_ns", true},
                   Kind::ranking);
  pages_->addWidget(tree_.page);
  CostTable* scopes = add("Scopes", TableId::scopes, costs, Kind::ranking);
  CostTable* turns = add("Turns", TableId::turns, costs, Kind::ranking);
  pools_ = make_tab(TableId::pools, "Turns by pool", costs, Kind::ranking);
  pages_->addWidget(pools_.page);
  CostTable* places = add("Tail", TableId::places,
                          {.key_columns = {"cause", "where", "function", "wait", "location"},
                           .share_columns = {"excess_share"},
                           .path_columns = {"location", "object"}},
                          Kind::ranking);
  places->hide_by_default({"name"});
  places->give_room_to("function");
  places->give_way({"location", "holder_name", "count", "object"}, "");
  CostTable* tags = add("Tags", TableId::tags,
                        {.key_columns = {"tag", "value"},
                         .emphasis = emphasise_suspect,
                         .share_columns = {"share", "tail_share"}},
                        Kind::ranking);
  tags->hide_by_default({"name"});
  tags->give_room_to("value");
  tags->give_way({"max_ns", "count", "suspect"}, "");
  for (CostTable* table :
       {scopes, tree_.view, turns, pools_.view, add("Stalls", TableId::stalls, costs, Kind::ranking)}) {
    table->give_way({"p999_ns", "mean_ns", "self_ns", "p99_ns"}, table == pools_.view ? "" : "max_ns");
    if (window_.live()) table->hide_by_default({"unfinished"});
    if (!outline_.digest.axis.is_time())
      table->hide_by_default({"total_ns", "self_ns", "mean_ns", "p50_ns", "p99_ns", "p999_ns", "max_ns"});
  }
  CostTable* functions = add("Functions", TableId::functions,
                             {.key_columns = {"function", "module", "state", "idle"},
                              .bar_column = "self_ns",
                              .path_columns = {"module", "file"}},
                             Kind::ranking);
  functions->give_way({"samples", "line", "file"}, "");
  CostTable* waits = add("Waits", TableId::waits,
                         {.key_columns = {"wait", "object", "function", "location", "idle"},
                          .bar_column = "total_ns",
                          .path_columns = {"location"}},
                         Kind::ranking);
  waits->give_room_to("function");
  waits->hide_by_default({"estimated"});
  waits->give_way({"location", "max_ns", "count"}, "");
  add("Event types", TableId::event_types, {{}, "total_step_ns", "", "max_cost_ns", "p50_cost_ns"},
      Kind::ranking)
      ->give_way({"mean_cost_ns", "p99_cost_ns", "mean_step_ns"}, "");
  add("Counters", TableId::counters, {}, Kind::listing)->give_way({"samples", "instances"}, "instance_max");
  add("Calls", TableId::calls, {{"start_ns", "thread", "depth"}, "duration_ns"}, Kind::log)
      ->give_way({"depth", "thread", "name"}, "");
  add("Log", TableId::events, {{"time_ns", "thread", "type"}, "step_ns"}, Kind::log)
      ->give_way({"elapsed_ns"}, "");
  if (live != nullptr) add_tab("Output", {TableId::output, new OutputView(*live)});
  add("Bookmarks", TableId::bookmarks, {}, Kind::listing);
  add("Losses", TableId::losses, {}, Kind::listing);
  add("Info", TableId::info, {}, Kind::listing);
  inspector_ = new Inspector(spotlight_, outline_, tags_);
  add_tab("This call", {TableId::call, inspector_});
}

const TablesPanel::Tab& TablesPanel::current() const {
  const Tab& tab = tabs_.at(static_cast<std::size_t>(bar_->currentIndex()));
  if (tab.id == TableId::scopes && as_tree_->isChecked()) return tree_;
  return tab.id == TableId::turns && by_pool_->isChecked() ? pools_ : tab;
}

int TablesPanel::place_of(TableId table) const {
  return static_cast<int>(
      std::find_if(tabs_.begin(), tabs_.end(), [&](const Tab& tab) { return tab.id == table; }) -
      tabs_.begin());
}

void TablesPanel::show_needed_tabs() {
  const QScopedValueRollback guard(is_switching_, true);
  // An empty tab says how a program can fill it, which is no use for a machine or a file of another tool.
  const bool recorded = !outline_.digest.imported && !outline_.whole_machine;
  const bool has_scopes = outline_.has(NameKind::scope);
  const bool has_events = outline_.has(NameKind::event_type);
  for (const auto& [id, needed] :
       {std::pair{TableId::stalls, recorded},
        {TableId::turns, recorded},
        {TableId::functions, outline_.sampling != query::Sampling::none},
        {TableId::waits, outline_.sampling != query::Sampling::none},
        {TableId::places, (has_scopes || outline_.has(NameKind::turn)) && outline_.digest.axis.is_time()},
        {TableId::event_types, has_events},
        {TableId::events, recorded || has_events},
        {TableId::counters, recorded || !outline_.counters.empty()},
        {TableId::calls, has_scopes && outline_.digest.axis.is_time()},
        {TableId::tags, (tags_wanted_ || !outline_.tag_keys.empty()) && outline_.digest.axis.is_time()},
        {TableId::scopes, recorded || has_scopes},
        {TableId::losses, !outline_.digest.losses.empty()},
        {TableId::bookmarks, !outline_.bookmarks.empty()},
        {TableId::call, spotlight_.inspection().has_value()}}) {
    if (bar_->isTabVisible(place_of(id)) != needed) bar_->setTabVisible(place_of(id), needed);
  }
  fit_tabs();
}

// Smaller tabs are better than some that are scrolled out of sight.
void TablesPanel::fit_tabs() {
  constexpr int usual_margins = 18;
  int needed = 0;
  for (int tab = 0; tab < bar_->count(); ++tab) {
    if (bar_->isTabVisible(tab)) needed += text_width(font(), bar_->tabText(tab)) + usual_margins;
  }
  const char* scale = needed > contentsRect().width() - 2 ? "small" : "";
  if (bar_->property("scale").toString() == scale) return;
  bar_->setProperty("scale", scale);
  bar_->style()->polish(bar_);
  QEvent restyled(QEvent::StyleChange);
  QCoreApplication::sendEvent(bar_, &restyled);
}

void TablesPanel::resizeEvent(QResizeEvent* event) {
  QFrame::resizeEvent(event);
  fit_tabs();
}

void TablesPanel::switch_to(TableId table) {
  const QScopedValueRollback guard(is_switching_, true);
  if (table == TableId::turns || table == TableId::pools) by_pool_->setChecked(table == TableId::pools);
  const int place = place_of(table == TableId::pools ? TableId::turns : table);
  if (bar_->isTabVisible(place)) bar_->setCurrentIndex(place);
}

void TablesPanel::show_tab(TableId table) {
  follows_subject_ = false;
  switch_to(table);
}

void TablesPanel::toggle_grouping() {
  const bool has_tree = outline_.has(NameKind::scope) || !outline_.has(NameKind::turn);
  if (bar_->currentIndex() == place_of(TableId::turns) || !has_tree)
    return show_tab(by_pool_->isChecked() ? TableId::turns : TableId::pools);
  as_tree_->toggle();
  show_tab(TableId::scopes);
}

void TablesPanel::show_tags() {
  tags_wanted_ = true;
  show_needed_tabs();
  show_tab(TableId::tags);
}

void TablesPanel::cycle_tabs(int direction) {
  int place = bar_->currentIndex();
  do {
    place = (place + direction + bar_->count()) % bar_->count();
  } while (!bar_->isTabVisible(place));
  bar_->setCurrentIndex(place);
}

void TablesPanel::focus_filter() {
  if (filter_->isHidden()) show_tab(home_table());
  filter_->setFocus();
  filter_->selectAll();
}

void TablesPanel::choose_threads() {
  const std::optional<query::ThreadFilter> chosen = ask_for_threads(this, outline_);
  if (!chosen) return;
  threads_ = *chosen;
  profile_.keep_threads(threads_);
  if (!knows_threads(current().id)) show_tab(home_table() == TableId::pools ? TableId::turns : home_table());
  open_current();
}

void TablesPanel::watch() {
  const Tab& tab = current();
  if (tab.view == nullptr) return feed_.watch(std::nullopt);
  feed_.watch(TableRequest{tab.id, tab.filter.toStdString(),
                           knows_threads(current().id) ? threads_ : query::ThreadFilter(),
                           tab.listing != nullptr ? tab.listing->wanted() : query::PageWanted()});
}

void TablesPanel::open_current() {
  const QSignalBlocker quiet(filter_);
  filter_->setText(current().filter);
  filter_->setVisible(current().view != nullptr && current().id != TableId::calls);
  foot_->setVisible(current().id != TableId::call);
  notices_.clear();
  pages_->setCurrentWidget(current().page);
  watch();
  show_footer();
}

void TablesPanel::apply_filter(const QString& text) {
  current().filter = text;
  if (current().id == TableId::events) return watch();
  current().view->rows().set_filter(text);
  highlight_choice();
  show_rows_or_reason();
}

void TablesPanel::take_table(TableId id, const TableData& answer) {
  Tab& tab = current();
  if (id != tab.id) return;
  const bool first = tab.view->rows().columnCount() == 0;
  Table table = answer.page.table;
  if (id == TableId::events) restyle_log(table);
  if (tab.listing != nullptr) tab.listing->show_page(answer.page);
  tab.view->show_table(std::move(table));
  if (first)
    sort_by(*tab.view, id == TableId::event_types ? "total_step_ns"
                       : id == TableId::functions ? "self_ns"
                       : id == TableId::places    ? "excess_share"
                                                  : "total_ns");
  tab.targets = answer.targets;
  notices_ = answer.notices;
  if (tab.listing != nullptr && tab.listing->is_paged())
    notices_.push_back(fmt::format("from row {} of {}; a range with fewer can be sorted",
                                   answer.page.first_row + 1, answer.page.all_rows));
  highlight_choice();
  show_rows_or_reason();
  show_footer();
}

RowTarget TablesPanel::target_at(int row) const {
  const std::optional<std::size_t> place = current().view->rows().table_row_at(row);
  return place ? current().targets.at(*place) : RowTarget();
}

void TablesPanel::choose_row(int row) {
  const RowTarget target = target_at(row);
  if (const auto* subject = std::get_if<query::Subject>(&target)) subjects_.choose(*subject);
  if (const auto* call = std::get_if<query::WorstCall>(&target)) spotlight_.open_call(*call);
  if (const auto* time_ns = std::get_if<Nanos>(&target)) spotlight_.show_moment({*time_ns, *time_ns});
  if (const auto* condition = std::get_if<TagCondition>(&target)) tags_.add(*condition);
  if (const auto* frame = std::get_if<Frame>(&target)) Q_EMIT function_chosen(frame->function);
}

std::optional<Nanos> TablesPanel::chosen_bookmark() const {
  if (current().id != TableId::bookmarks) return std::nullopt;
  const RowTarget target = target_at(current().view->currentIndex().row());
  const auto* time_ns = std::get_if<Nanos>(&target);
  return time_ns == nullptr ? std::nullopt : std::optional(*time_ns);
}

std::optional<Frame> TablesPanel::chosen_function() const {
  if (!is_of_profile(current().id) || !current().view->selectionModel()->hasSelection()) return std::nullopt;
  const RowTarget target = target_at(current().view->currentIndex().row());
  const auto* frame = std::get_if<Frame>(&target);
  return frame == nullptr ? std::nullopt : std::optional(*frame);
}

void TablesPanel::highlight_choice() {
  const Tab& tab = current();
  // In the tree a scope may have several rows, so the one that was clicked stays selected.
  if (tab.id != TableId::tags && (!subjects_in(tab.id) || tab.id == TableId::tree)) return;
  RowTarget chosen;
  if (tab.id == TableId::tags && !tags_.filter().empty()) chosen = tags_.filter().back();
  if (tab.id != TableId::tags && subjects_.subject()) chosen = *subjects_.subject();
  const auto found = chosen == RowTarget() ? tab.targets.end() : std::ranges::find(tab.targets, chosen);
  tab.view->highlight(found == tab.targets.end()
                          ? std::nullopt
                          : std::optional(static_cast<std::size_t>(found - tab.targets.begin())));
}

void TablesPanel::show_rows_or_reason() {
  const bool has_rows = current().view->rows().rowCount() > 0;
  const bool filtered = !current().filter.isEmpty() || (knows_threads(current().id) && threads_.any()) ||
                        (is_filtered_by_tag(current().id) && !tags_.filter().empty());
  if (!has_rows && !filtered && is_of_profile(current().id)) {
    empty_->show_text(why_no_stacks(current().id == TableId::waits ? "waits" : "stacks", profile_,
                                    window_.live(), notices_, outline_));
  } else if (!has_rows) {
    empty_->show_text(
        why_empty({current().id, window_.live(), filtered, subjects_.scope(), notices_}, outline_));
  }
  pages_->setCurrentWidget(has_rows ? current().page : empty_);
}

QString TablesPanel::describe_range() const {
  const query::Axis& axis = outline_.digest.axis;
  const TimeRange range = window_.figures().within(window_.whole());
  QString words = axis.is_time() || range == window_.whole()
                      ? window_.describe_figures()
                      : shown(axis.format(range.from, 1) + " to " + axis.format(range.to, 1));
  const std::optional<query::Subject> scope = subjects_.scope();
  if (const std::optional<query::Subject>& timed = subjects_.timed_subject();
      timed && current().id == TableId::places)
    return "above p99 of " + range_->fontMetrics().elidedText(shown(timed->name), Qt::ElideMiddle, 160) +
           ", " + words;
  if (current().id != TableId::tags || !scope) return words;
  return "all calls of " + range_->fontMetrics().elidedText(shown(scope->name), Qt::ElideMiddle, 160) + ", " +
         words;
}

bool TablesPanel::follows_range() const {
  const TableId id = current().id;
  return subjects_in(id) || is_listing(id) || is_of_subject(id) ||
         (is_of_profile(id) && profile_.extent() != Extent::call);
}

void TablesPanel::show_footer() {
  const TableId id = current().id;
  const bool pinned = window_.selection() || (window_.following() && window_.statistics_start_ns());
  range_->setText(follows_range() ? describe_range() : "");
  set_tone(range_, pinned ? "warning" : "muted");
  clear_range_->setVisible(follows_range() && pinned);

  extent_->setVisible(is_of_profile(id));
  as_tree_->setVisible(subjects_in(current().id) == query::Subject::Kind::scope &&
                       outline_.has(NameKind::scope));
  by_pool_->setVisible((id == TableId::turns || id == TableId::pools) && outline_.has(NameKind::turn));
  threads_link_->setVisible(knows_threads(current().id) &&
                            (pages_->currentWidget() != empty_ || threads_.any()));
  threads_link_->setText((threads_.tid   ? QString("Thread %1").arg(*threads_.tid)
                          : threads_.pid ? QString("Process %1").arg(*threads_.pid)
                                         : "All threads") +
                         " ▾");
  set_tone(threads_link_, threads_.any() ? "warning" : "");
  QStringList notes;
  if (!tags_.filter().empty() && follows_range() && !is_filtered_by_tag(id))
    notes.append("Not filtered by tag.");
  for (const std::string& notice : pages_->currentWidget() == empty_ ? query::Notices() : notices_)
    notes.append(sentence(notice));
  footnote_->setText(notes.join(' '));
  footnote_->setToolTip(as_tooltip(footnote_->text()));
  footnote_->setVisible(!notes.isEmpty() && id != TableId::call);
  // More than two lines would push the rows out of sight, so the rest is left to the tooltip.
  footnote_->setMaximumHeight(2 * footnote_->fontMetrics().lineSpacing() +
                              footnote_->contentsMargins().top());
}

Table TablesPanel::current_table() const {
  if (current().view != nullptr) return current().view->rows().visible_table();
  if (current().id == TableId::call) return inspector_->current_table();
  Table lines({{"output"}});
  for (const QString& line : static_cast<QPlainTextEdit*>(current().page)->toPlainText().split('\n'))
    lines.add({line.toStdString()});
  return lines;
}

}  // namespace cs::ui
