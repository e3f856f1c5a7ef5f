// Tags in the window, on sessions whose every duration is known.
#include "driver.hpp"
#include "plots/histogram_plot.hpp"
#include "support/made_session.hpp"
#include "support/scripted_session.hpp"
#include "widgets/chip_row.hpp"
#include "widgets/cost_table.hpp"

#include <QMenuBar>
#include <QScrollBar>

#include <numeric>

using namespace cs;
using namespace cs::test;
using namespace cs::ui;

namespace {

constexpr int all_calls = 20'000;
constexpr int scans = 400;
constexpr const char* markup = "<b>R&D</b>";

// One call of 'work' in 50 is the scanner's, and slow. The worst is of another tenant. Each has a call
// inside.
void make_tenants(const Driver& user) {
  Script script;
  for (std::int64_t index = 0; index < all_calls; ++index) {
    const bool is_scan = index % (all_calls / scans) == 7;
    const Nanos own_ns = index == 1000 ? 50 * millisecond
                         : is_scan     ? millisecond + 1000 * index / 50
                                       : 40'000 + index % 900;
    script.call("work", own_ns, [&] { script.call("inner", 100); });
    const std::string tenant = is_scan ? "scanner" : index % 2 == 0 ? markup : "search";
    script.builder.add_tags(script.builder.track(script.thread),
                            {{"tenant", tenant}, {"size", index % 300}, {"a&b", index % 3}});
  }
  script.save(user.box.path());
  user.open(user.box.path());
}

TableModel& table_named(const Driver& user, const QString& name) {
  return user.find<CostTable>(name)->rows();
}

int tag_row(const Driver& user, const std::string& key, const std::string& value) {
  const TableModel& rows = table_named(user, "tags");
  for (int row = 0; row < rows.rowCount(); ++row) {
    if (rows.at(row, "tag") == Cell(key) && rows.at(row, "value") == Cell(value)) return row;
  }
  fail(QString::fromStdString("the table of tags has no row for " + key + "=" + value));
}

void click_tag_row(const Driver& user, int row) {
  auto* table = user.find<CostTable>("tags");
  const QModelIndex cell = table->rows().index(row, 1);
  table->scrollTo(cell);
  QTest::mouseClick(table->viewport(), Qt::LeftButton, {}, table->visualRect(cell).center());
  user.settle();
}

void filter_by(const Driver& user, const std::string& key, const std::string& value) {
  user.click_tab("Tags");
  click_tag_row(user, tag_row(user, key, value));
}

QList<QToolButton*> chips_in(const Driver& user, const char* row) {
  QList<QToolButton*> chips = user.find(row)->findChildren<QToolButton*>();
  chips.removeIf([](const QToolButton* chip) { return !chip->isVisible(); });
  return chips;
}

QStringList chip_texts(const Driver& user, const char* row) {
  QStringList texts;
  for (const QToolButton* chip : chips_in(user, row)) texts.append(chip->text());
  return texts;
}

void click_chip(const Driver& user, const char* row, const QString& text) {
  const qsizetype place = chip_texts(user, row).indexOf(text);
  if (place < 0) fail("there is no chip '" + text + "' among " + chip_texts(user, row).join(", "));
  QTest::mouseClick(chips_in(user, row)[place], Qt::LeftButton);
  user.settle();
}

std::int64_t calls_in_histogram(const Driver& user) {
  const std::vector<HistogramPlot::Bar>& bars = user.find<HistogramPlot>("histogram")->bars();
  return std::accumulate(bars.begin(), bars.end(), 0L,
                         [](long sum, const auto& bar) { return sum + bar.count; });
}

QStringList visible_tabs(const Driver& user) {
  const auto* tabs = user.find<QTabBar>("tabs");
  QStringList titles;
  for (int tab = 0; tab < tabs->count(); ++tab) {
    if (tabs->isTabVisible(tab)) titles.append(tabs->tabText(tab));
  }
  return titles;
}

QString empty_words(const Driver& user) {
  QStringList words;
  for (const QLabel* label : user.find("empty_state")->findChildren<QLabel*>()) words.append(label->text());
  return words.join('\n');
}

}  // namespace

class TestTags : public QObject {
  Q_OBJECT

 private Q_SLOTS:
  void the_table_puts_the_suspect_first_with_bars_for_its_shares() {
    const Driver user;
    make_tenants(user);
    user.click_tab("Tags");
    const TableModel& rows = table_named(user, "tags");
    QCOMPARE(rows.rowCount(), user.box.report("tags", {"--name", "work"}).size());
    const auto role_of = [&](int row, const char* column, int role) {
      return rows.index(row, static_cast<int>(rows.table().find_column(column).value())).data(role);
    };
    const int scanner = tag_row(user, "tenant", "scanner");
    const int search = tag_row(user, "tenant", "search");
    for (int row = 0; row <= scanner; ++row) QVERIFY(role_of(row, "value", TableModel::alarm_role).toBool());
    QVERIFY(!role_of(search, "value", TableModel::alarm_role).toBool());
    QCOMPARE(role_of(scanner, "share", TableModel::bar_role).toDouble(), 0.02);
    QCOMPARE(role_of(scanner, "tail_share", TableModel::bar_role).toDouble(), 199.0 / 200);
    QCOMPARE(role_of(search, "tail_share", TableModel::bar_role).toDouble(), 0.0);
  }

  void a_click_on_a_value_filters_every_view_and_export_but_the_timeline() {
    const Driver user;
    make_tenants(user);
    QVERIFY(!user.find("filter_bar")->isVisible());
    const QPoint tabs_place = user.find("tabs")->mapToGlobal(QPoint());
    filter_by(user, "tenant", "scanner");
    QCOMPARE(user.find("tabs")->mapToGlobal(QPoint()), tabs_place);
    QCOMPARE(chip_texts(user, "filter_chips"), QStringList{"tenant=scanner  ✕"});
    QCOMPARE(calls_in_histogram(user), scans);
    QCOMPARE(user.text("tail"), "400 of 20.0 k calls pass the filter");
    QCOMPARE(user.session().distribution_feed.distribution().overall.worst, 50e6 + 101);
    user.click_tab("Stalls");
    QCOMPARE(user.text("table_note"), "Not filtered by tag.");

    const auto exports_as_report = [&](const char* action, const QString& table, const QStringList& more) {
      user.answer_dialog([&] { user.window->findChild<QAction*>(action)->trigger(); }, user.box.file(table));
      const Result report =
          user.box.run(QStringList{"cyclescope", "report", Sandbox::session, "--format", "csv", "--table",
                                   table, "--name", "work", "--tag", "tenant=scanner"} +
                       more);
      QTRY_COMPARE_WITH_TIMEOUT(user.box.read(table + ".csv"), report.out.toUtf8(), patience_ms);
    };
    user.click_tab("Scopes");
    QCOMPARE(table_named(user, "scopes").at(0, "count"), Cell(std::int64_t{scans}));
    exports_as_report("export_table", "scopes", {});
    user.click_tab("Calls");
    QCOMPARE(table_named(user, "calls").rowCount(), scans);
    CHECK_CONTAINS(table_named(user, "calls").display(0, "tags"), "scanner");
    exports_as_report("export_table", "calls", {});
    exports_as_report("export_histogram", "histogram", {});
    exports_as_report("export_worst", "worst", {"--limit", "20"});

    click_chip(user, "filter_chips", "tenant=scanner  ✕");
    QCOMPARE(calls_in_histogram(user), all_calls);
    QVERIFY(!user.find("filter_bar")->isVisible());
  }

  void keys_combine_a_value_replaces_its_keys_last_and_a_range_filters_too() {
    const Driver user;
    make_tenants(user);
    filter_by(user, "tenant", "search");
    filter_by(user, "tenant", "scanner");
    filter_by(user, "a&b", "1");
    QCOMPARE(chip_texts(user, "filter_chips"), (QStringList{"tenant=scanner  ✕", "a&&b=1  ✕"}));
    QCOMPARE(calls_in_histogram(user), 134);
    user.press(QKeySequence("Shift+G"));
    user.settle();

    const TableModel& rows = table_named(user, "tags");
    int row = 0;
    while (row < rows.rowCount() && !rows.display(row, "value").contains("..")) ++row;
    click_tag_row(user, row);
    QCOMPARE(Cell(calls_in_histogram(user)), rows.at(row, "count"));
  }

  void the_inspector_shows_a_calls_tags_as_plain_text_and_one_click_filters() {
    const Driver user;
    make_tenants(user);
    user.click_row("worst_list", 0);
    user.settle();
    QStringList texts = chip_texts(user, "call_tags");
    texts.sort();
    QCOMPARE(texts, (QStringList{"a&&b=1", "size=100", "tenant=<b>R&&D</b>"}));
    for (const QToolButton* chip : chips_in(user, "call_tags"))
      QVERIFY(chip->shortcut().isEmpty() && !chip->toolTip().contains("<b>"));
    click_chip(user, "call_tags", "tenant=<b>R&&D</b>");
    QCOMPARE(calls_in_histogram(user), all_calls / 2);
    QCOMPARE(user.text("distribution_title"), QString("work  ·  tenant=") + markup);
    click_chip(user, "call_tags", "tenant=<b>R&&D</b>  ✕");
    QCOMPARE(calls_in_histogram(user), all_calls);
  }

  void the_histogram_and_the_percentiles_split_by_a_key() {
    const Driver user;
    make_tenants(user);
    user.press(Qt::Key_G);  // The suspect's key comes first, though it is the last by name.
    user.settle();
    QCOMPARE(chip_texts(user, "legend"), (QStringList{"<b>R&&D</b>", "scanner", "search"}));
    auto* histogram = user.find<HistogramPlot>("histogram");
    const QImage picture = histogram->grab().toImage();
    std::vector<std::int64_t> totals(4);
    for (const HistogramPlot::Bar& bar : histogram->bars()) {
      std::ranges::transform(totals, bar.parts, totals.begin(), std::plus());
      const bool is_scan = bar.high > millisecond && bar.low < 2 * millisecond;
      QCOMPARE(has_pixel(picture, histogram->rect_of(bar),
                         [](const QColor& pixel) { return pixel == colours().nth(1); }),
               is_scan);
    }
    QCOMPARE(totals, (std::vector<std::int64_t>{all_calls / 2, scans, all_calls / 2 - scans, 0}));

    user.press(Qt::Key_P);
    const auto* curves = user.find<QCustomPlot>("percentiles");
    QCOMPARE(curves->graphCount(), 3);
    CHECK_BETWEEN(curves->graph(1)->data()->at(0)->value, 1e6, 1.41e6);
    CHECK_BETWEEN(curves->graph(2)->data()->at(0)->value, 40e3, 41.5e3);
    click_chip(user, "legend", "scanner");
    QCOMPARE(curves->graphCount(), 1);
    for (int key = 0; key < 3; ++key) user.press(Qt::Key_G);
    user.settle();
    QVERIFY(!user.find("legend")->isVisible());
  }

  void a_suspect_range_shows_in_a_small_window_and_its_chip_filters_by_the_range() {
    const Driver user;
    Script script;
    for (std::int64_t index = 0; index < 3200; ++index) {
      const std::int64_t size = index * 7919 % 3200;
      script.call("work", 1000 + size * size);
      script.builder.add_tags(script.builder.track(script.thread), {{"size", size}});
    }
    script.save(user.box.path());
    user.open(user.box.path());
    user.window->resize(1366, 768);
    user.settle();
    const QImage list = user.find("worst_list")->grab().toImage();
    QVERIFY(has_pixel(list, list.rect().adjusted(list.width() * 3 / 4, 0, 0, 0), [](const QColor& pixel) {
      return std::abs(pixel.hue() - colours().alarm.hue()) < 5 && pixel.saturation() > 100;
    }));
    user.click_row("worst_list", 0);
    user.settle();
    QVERIFY(chip_texts(user, "call_tags").contains("size=3199"));
    click_chip(user, "call_tags", "size=3000..3199");
    QCOMPARE(calls_in_histogram(user), 200);
  }

  void many_numbers_split_into_six_ranges_that_hold_every_call() {
    const Driver user;
    make_tenants(user);
    user.session().tags.split_by("size");
    user.settle();
    const std::vector<query::SplitPart>& parts = user.session().distribution_feed.distribution().parts;
    QCOMPARE(parts.size(), query::most_split_parts + 1);
    QCOMPARE(parts.back().calls.count, 0);
    for (const query::SplitPart& part : std::span(parts).first(query::most_split_parts)) {
      std::int64_t expected = 0;
      for (std::int64_t index = 0; index < all_calls; ++index)
        expected += part.condition->accepts(index % 300) ? 1 : 0;
      QCOMPARE(part.calls.count, expected);
    }
  }

  void a_filtered_listing_scrolls_and_picked_bars_list_only_what_passes() {
    const Driver user;
    make_tenants(user);
    filter_by(user, "tenant", "search");
    user.click_tab("Calls");
    user.find<QScrollBar>("calls_bar")->setValue(4321);
    user.settle();
    const Rows calls = user.box.report("calls", {"--tag", "tenant=search", "--limit", "4322"});
    QCOMPARE(table_named(user, "calls").at(0, "start_ns"),
             Cell(std::int64_t{calls.back()["start_ns"].toInteger()}));

    auto* histogram = user.find<HistogramPlot>("histogram");
    QTest::mouseClick(histogram, Qt::LeftButton, {}, histogram->rect_of(histogram->bars().front()).center());
    user.settle();
    const query::Distribution& distribution = user.session().distribution_feed.distribution();
    QCOMPARE(distribution.calls.size(), 100U);
    for (const query::Explanation& call : distribution.calls)
      QVERIFY(TagCondition("tenant", "search").holds_for(call.tags));
  }

  void a_scope_with_no_tags_says_how_to_add_them_and_passes_no_filter() {
    const Driver user;
    make_tenants(user);
    user.click_row("scopes", 1);
    user.click_tab("Tags");
    CHECK_CONTAINS(empty_words(user), "No tags on inner\nThe calls of work have some.");
    CHECK_CONTAINS(empty_words(user), "CYCLESCOPE_TAG(");
    QVERIFY(!user.find("split")->isVisible());
    user.session().tags.add({"tenant", "scanner"});
    user.settle();
    QCOMPARE(calls_in_histogram(user), 0);
    CHECK_CONTAINS(QString::fromStdString(user.session().distribution_feed.distribution().why_empty),
                   "filter");
  }

  void a_session_with_no_tags_shows_nothing_of_them_until_asked() {
    const Driver user;
    make_session(user.box.path());
    user.open(user.box.path());
    user.click_row("worst_list", 0);
    user.settle();
    QVERIFY(!visible_tabs(user).contains("Tags"));
    for (const char* part : {"split", "legend", "filter_bar", "call_tags", "distribution_note"})
      QVERIFY2(!user.find(part)->isVisible(), part);
    user.press(QKeySequence("Shift+T"));
    user.settle();
    CHECK_CONTAINS(empty_words(user), "No tags in this program");
  }

  void many_long_tags_fit_a_small_window_and_the_rest_are_in_a_menu() {
    const Driver user;
    Script script;
    script.call("work", millisecond);
    Tags tags;
    for (int key = 10; key < 42; ++key) tags.push_back({std::to_string(key), std::string(1000, 'x')});
    script.builder.add_tags(script.builder.track(script.thread), tags);
    script.save(user.box.path());
    user.open(user.box.path());
    user.window->resize(1280, 720);
    user.press(Qt::Key_G);
    user.press(Qt::Key_N);
    user.settle();
    const QList<QToolButton*> chips = chips_in(user, "call_tags");
    QMenu* menu = chips.front()->menu();
    QVERIFY(menu != nullptr);
    Q_EMIT menu->aboutToShow();
    QCOMPARE(chips.size() - 1 + menu->actions().size(), 32);
    menu->actions().back()->trigger();
    user.settle();
    QCOMPARE(user.session().tags.filter().size(), 1U);
    QCOMPARE(calls_in_histogram(user), 1);
    QCOMPARE(user.window->size().expandedTo(user.window->minimumSizeHint()), QSize(1280, 720));
  }

  void a_table_with_too_many_calls_shows_its_end_and_then_all_unless_that_is_cancelled() {
    const Driver user;
    make_tenants(user);
    TableFeed& feed = user.session().table_feed;
    feed.limit_first_answers_to(1000);
    const auto calls_shown = [&] {
      return number_in(table_named(user, "tags").at(tag_row(user, "tenant", "scanner"), "count")).value_or(0);
    };
    int cancels = 0;
    const QMetaObject::Connection impatience = connect(&feed.whole_read(), &LongRead::progressed, this, [&] {
      if (user.find("long_read")->isVisible() && cancels++ == 0)
        user.find<QToolButton>("cancel_long_read")->click();
    });
    user.click_tab("Tags");
    user.settle();
    QCOMPARE(cancels, 1);
    QVERIFY(!user.find("long_read")->isVisible());
    CHECK_CONTAINS(user.text("table_note"), "this is for its last");
    CHECK_BETWEEN(calls_shown(), 1, scans - 1);

    disconnect(impatience);
    user.click_tab("Scopes");
    user.click_tab("Tags");
    QTRY_COMPARE_WITH_TIMEOUT(calls_shown(), scans, patience_ms);
    QVERIFY(!user.find("long_read")->isVisible() && !user.find("table_note")->isVisible());
  }

  void a_live_filter_keeps_up_and_ends_with_the_reports_count() {
    const Driver user;
    user.window->start_recording({.output = user.box.path(), .command = {BUILD_DIR "/bin/cyclescope-demo"}});
    QTRY_VERIFY_WITH_TIMEOUT(
        visible_tabs(user).contains("Tags") && user.text("distribution_title").startsWith("infer"),
        patience_ms);
    user.press(QKeySequence("Shift+T"));
    QTRY_VERIFY_WITH_TIMEOUT(user.column("tags", 2).contains("scanner"), patience_ms);
    click_tag_row(user, tag_row(user, "tenant", "scanner"));
    const std::int64_t at_first = calls_in_histogram(user);
    QTRY_VERIFY_WITH_TIMEOUT(calls_in_histogram(user) > at_first, patience_ms);
    QVERIFY(user.session().window.following());
    user.click("stop_button");
    QTRY_VERIFY_WITH_TIMEOUT(!user.session().window.live(), patience_ms);
    user.settle();
    QCOMPARE(calls_in_histogram(user),
             user.box.report("scopes", {"--tag", "tenant=scanner"}).integer("infer", "count"));
  }
};

QTEST_MAIN(TestTags)
#include "test_tags.moc"
