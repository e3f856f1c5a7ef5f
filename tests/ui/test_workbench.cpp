#include "base/units.hpp"
#include "core/library_model.hpp"
#include "driver.hpp"
#include "plots/histogram_plot.hpp"
#include "plots/thread_lanes.hpp"
#include "plots/timeline_plot.hpp"
#include "record/session_info.hpp"
#include "store/edits.hpp"
#include "store/library.hpp"
#include "support/made_session.hpp"
#include "support/scripted_session.hpp"
#include "widgets/cost_table.hpp"

#include <QAccessible>
#include <QClipboard>
#include <QComboBox>
#include <QMenuBar>

using namespace cs;
using namespace cs::test;
using namespace cs::ui;

namespace {

const TableModel& rows_of(const Driver& user, const QString& table) {
  return user.find<CostTable>(table)->rows();
}

Cell figure_of(const Driver& user, const QString& table, const std::string& key, const char* column) {
  const TableModel& rows = rows_of(user, table);
  return rows.at(rows.row_with_key(key).value_or(-1), column);
}

bool has_bar(const query::CallLanes& all, const query::Outline& outline, std::string_view name,
             TimeRange within) {
  for (const query::ThreadLane& lane : all.lanes) {
    for (const std::vector<query::CallBar>& row : lane.rows) {
      for (const query::CallBar& bar : row) {
        if (bar.name && outline.name(*bar.name).text == name && bar.during.within(within) == bar.during)
          return true;
      }
    }
  }
  return false;
}

// A run of ./server in the library, at that minute. One call of "step" in 20 takes `tail_ns`.
std::filesystem::path write_run(const std::string& name, int minute, Nanos tail_ns, double other_load = 0) {
  Script script;
  for (int call = 1; call <= 2000; ++call) script.call("step", call % 20 == 0 ? tail_ns : 40 * microsecond);
  script.repeat(10, "other", microsecond);
  script.builder.set_info("command", "./server");
  script.builder.set_info("start_time", fmt::format("2026-03-14T10:{:02}:00Z", minute));
  script.builder.set_info("git_commit", std::string(40, 'c'));
  script.builder.set_info("other_load", other_load);
  std::filesystem::create_directories(store::library_folder());
  std::filesystem::path path = store::library_folder() / (name + ".cyclescope");
  script.save(path);
  return path;
}

QToolButton* budget_chip(const Driver& user, const QString& start) {
  for (QToolButton* chip : user.find("budget_chips")->findChildren<QToolButton*>()) {
    if (chip->isVisible() && chip->text().startsWith(start)) return chip;
  }
  fail("no budget shows as " + start);
}

// Of the controls in sight.
QStringList without_accessible_names(const QWidget& window) {
  QStringList nameless;
  for (QWidget* widget : window.findChildren<QWidget*>()) {
    const bool is_part =
        widget->parentWidget()->focusProxy() == widget && widget->objectName().startsWith("qt_");
    if (!widget->isVisible() || (widget->focusPolicy() & Qt::TabFocus) == 0 ||
        widget->focusProxy() != nullptr || is_part)
      continue;
    if (QAccessible::queryAccessibleInterface(widget)->text(QAccessible::Name).isEmpty())
      nameless.append(QString(widget->metaObject()->className()) + " " + widget->objectName());
  }
  return nameless;
}

}  // namespace

class TestWorkbench : public QObject {
  Q_OBJECT

 private Q_SLOTS:
  void the_demos_worst_call_has_its_cause_with_no_click_and_its_lanes_after_one() {
    const Driver user;
    user.window->start_recording({.command = {BUILD_DIR "/bin/cyclescope-demo"}});
    const auto* list = user.find<QListView>("worst_list");
    const auto line = [&](int row) {
      return list->model()->index(row, list->modelColumn()).data().toString();
    };
    // On a busy machine, a preempted call may be worse than the planted one.
    const QRegularExpression planted(R"(× the median: (blocked|waited) [0-9.]+ ms in [^;]*\bload_weights)");
    const auto planted_row = [&] {
      for (int row = 0; row < list->model()->rowCount(); ++row) {
        if (line(row).contains(planted)) return row;
      }
      return -1;
    };
    // The planted stall lasts 9 ms, so it has no place in a list whose mildest call was preempted for 10.
    const auto is_crowded_out = [&] {
      return line(list->model()->rowCount() - 1)
          .contains(QRegularExpression("preempted [0-9]{2,}[.0-9]* ms"));
    };
    QTRY_VERIFY_WITH_TIMEOUT(planted_row() >= 0 || is_crowded_out(), patience_ms);
    if (planted_row() < 0) QSKIP("the machine is so busy that preempted calls fill the list of the worst");
    QVERIFY(list->isVisible() && user.text("distribution_title").startsWith("infer"));
    QVERIFY(!line(0).contains("unknown"));

    const QString explanation = line(planted_row());
    user.click_row("worst_list", planted_row());
    const TimeRange call = user.session().spotlight.moment().value();
    QTRY_VERIFY_WITH_TIMEOUT(
        has_bar(user.session().timeline_feed.call_lanes(), user.session().outline(), "load_weights", call),
        patience_ms);
    QTRY_VERIFY_WITH_TIMEOUT(user.find("explanation")->isVisible(), patience_ms);
    // The call's wait may reach the live session later than the call, so only the duration is sure to stay.
    CHECK_CONTAINS(user.text("explanation"), "infer took " + explanation.section(',', 0, 0));
    CHECK_CONTAINS(user.text("explanation"), planted);
    QVERIFY(user.column("inside").contains("load_weights  ◀ the excess"));
    QVERIFY(user.column("inside").contains("page-faults"));
  }

  void n_goes_through_the_worst_calls_and_escape_leaves_them() {
    const Driver user;
    make_session(user.box.path());
    user.open(user.box.path());
    const Rows worst = user.box.report("worst", {"--name", shown_subject(user)});
    for (const auto& [keys, place] : {std::pair{QKeySequence("N"), 0},
                                      {QKeySequence("N"), 1},
                                      {QKeySequence("N"), 2},
                                      {QKeySequence("Shift+N"), 1}}) {
      user.press(keys);
      user.settle();
      QCOMPARE(user.session().spotlight.moment().value().from, worst[place]["start_ns"].toInteger());
    }
    QVERIFY(user.find("explanation")->isVisible());
    user.press(Qt::Key_Escape);
    QVERIFY(!user.session().spotlight.moment() && user.find("scopes")->isVisible());
  }

  void picked_bars_list_their_calls() {
    const Driver user;
    user.box.record({"--", "known_scopes", "one-slow-call"});
    user.open(user.box.path());
    auto* histogram = user.find<HistogramPlot>("histogram");
    const HistogramPlot::Bar bar =
        *std::max_element(histogram->bars().begin(), histogram->bars().end(),
                          [](const auto& a, const auto& b) { return a.count < b.count; });
    QTest::mouseClick(histogram, Qt::LeftButton, {}, histogram->rect_of(bar).center());
    user.settle();
    CHECK_CONTAINS(user.text("tail"), QString::number(bar.count));
    QVERIFY(!user.session().distribution_feed.distribution().calls.empty());
    for (const query::Explanation& listed : user.session().distribution_feed.distribution().calls)
      CHECK_BETWEEN(listed.call.outlier.duration_ns, bar.low * 0.99, bar.high * 1.01);
  }

  void the_heat_map_has_a_cell_for_the_one_slow_call_in_place_of_the_red_line() {
    const Driver user;
    user.box.record({"--", "known_scopes", "one-slow-call"});
    user.open(user.box.path());
    const QJsonObject worst = user.box.report("worst").front();
    const Nanos worst_ns = worst["duration_ns"].toInteger();
    const Nanos end_ns = worst["start_ns"].toInteger() + worst_ns;
    auto* plot = user.find<TimelinePlot>("timeline");
    const auto has_at = [&](Nanos duration_ns, auto wanted) {
      const QCPAxis* axis = plot->lanes().front()->axes().axis(QCPAxis::atLeft);
      const QPoint place(qRound(plot->x_of(end_ns)),
                         qRound(axis->coordToPixel(static_cast<double>(duration_ns))));
      return has_pixel(plot->grab().toImage(), QRect(place - QPoint(2, 2), QSize(5, 5)), wanted);
    };
    const auto is_blue = [](const QColor& pixel) { return pixel.blue() > pixel.red() + 60; };
    QVERIFY(has_at(worst_ns, is_red) && !has_at(worst_ns, is_blue));

    user.press(Qt::Key_H);
    user.settle();
    QVERIFY(has_at(worst_ns, is_blue) && !has_at(worst_ns, is_red));
    QVERIFY(!has_at(worst_ns / 2, is_blue));
    float calls = 0;
    for (const query::DurationPoint& point : user.session().timeline_feed.curves().durations.points) {
      for (const query::HeatCell& cell : point.heat) calls += cell.count;
    }
    QCOMPARE(calls, 1001.0F);
  }

  void the_percentile_curve_goes_through_the_reports_figures() {
    const Driver user;
    user.box.record({"--", "known_scopes", "one-slow-call"});
    user.open(user.box.path());
    user.press(Qt::Key_P);
    const auto* plot = user.find<QCustomPlot>("percentiles");
    QVERIFY(plot->isVisible() && !user.find("histogram")->isVisible());
    const QCPGraphDataContainer& curve = *plot->graph(0)->data();
    const QJsonObject figures = user.box.report("scopes").named("work");
    for (const auto& [nines, column] : {std::pair{1, "p90_ns"}, {2, "p99_ns"}, {3, "p999_ns"}})
      CHECK_BETWEEN(curve.findBegin(nines - 0.001, false)->value / figures[column].toDouble(), 0.98, 1.02);
    QCOMPARE((curve.constEnd() - 1)->value, figures["max_ns"].toDouble());
  }

  void the_scopes_show_as_a_tree_and_for_one_thread() {
    const Driver user;
    user.box.record({"--", "known_scopes", "threads", "100"});
    user.open(user.box.path());
    QCOMPARE(figure_of(user, "scopes", "outer", "count"), Cell(std::int64_t{400}));
    const QString tid = QString::number(user.box.report("calls").front()["thread"].toInteger());
    user.answer_dialog([&] { user.press(QKeySequence("Ctrl+Shift+F")); }, "(" + tid + ")");
    user.settle();
    QCOMPARE(figure_of(user, "scopes", "outer", "count"), Cell(std::int64_t{100}));
    user.press(Qt::Key_T);
    user.settle();
    QCOMPARE(user.column("tree").front(), "outer");
    QCOMPARE(rows_of(user, "tree").at(0, "count"), Cell(std::int64_t{100}));
    QCOMPARE(rows_of(user, "tree").index(1, 0).data(TableModel::indent_role), 1);
  }

  void a_long_listing_scrolls_to_any_row() {
    const Driver user;
    user.box.record({"--", "known_scopes", "nested", "30000"});
    user.open(user.box.path());
    user.click_tab("Calls");
    auto* bar = user.find<QScrollBar>("calls_bar");
    QVERIFY(bar->isVisible());
    bar->setValue(12'345);
    user.settle();
    const Rows calls = user.box.report("calls", {"--name", shown_subject(user), "--limit", "12346"});
    QCOMPARE(rows_of(user, "calls").at(0, "start_ns"),
             Cell(std::int64_t{calls.back()["start_ns"].toInteger()}));
  }

  void bookmarks_budgets_and_formulas_are_saved_in_the_session() {
    const Driver user;
    make_session(user.box.path());
    user.open(user.box.path());
    user.answer_dialog([&] { user.press(Qt::Key_B); }, "it's <b>here</b>");
    QCOMPARE(user.box.report("bookmarks").texts("note"), QStringList{"it's <b>here</b>"});

    user.in_dialog([&] { user.press(QKeySequence("Ctrl+B")); },
                   [](QDialog& dialog) {
                     Driver::type("`scope 1`.max<1");
                     QVERIFY(!dialog.findChild<QWidget*>("accept")->isEnabled());
                     Driver::type("ns");
                     QTest::mouseClick(dialog.findChild<QWidget*>("accept"), Qt::LeftButton);
                   });
    QCOMPARE(user.box.run({"cyclescope", "check", Sandbox::session}).status, 1);

    QString mistake;
    QString preview;
    user.in_dialog([&] { user.press(Qt::Key_F); },
                   [&](QDialog& dialog) {
                     auto* text = dialog.findChild<QLineEdit*>("formula_text");
                     const auto* result = dialog.findChild<QLabel*>("formula_result");
                     Driver::type("twice");
                     text->setText("2 * falts");
                     mistake = result->text();
                     text->setText("2 * ");
                     text->setFocus();
                     QTest::keyClicks(text, "fau");
                     QTest::keyClick(QApplication::activePopupWidget(), Qt::Key_Return);
                     user.settle();
                     preview = result->text();
                     QTest::mouseClick(dialog.findChild<QWidget*>("accept"), Qt::LeftButton);
                   });
    QCOMPARE(mistake.left(13), "At position 5");
    CHECK_CONTAINS(mistake, "'faults'");
    CHECK_CONTAINS(preview, "over the range");
    const Rows counters = user.box.report("counters");
    QCOMPARE(counters.integer("twice", "total"), 2 * counters.integer("faults", "total"));
    user.settle();
    QVERIFY(user.column("counter_list").contains("twice"));
  }

  void a_running_program_is_attached_to_paused_given_a_counter_and_left_running() {
    const Driver user;
    const auto demo = user.box.start({"cyclescope-demo"});
    QVERIFY(demo->waitForReadyRead(patience_ms));
    user.press(QKeySequence("Alt+A"));
    user.find<QLineEdit>("processes_search")->setText(QString::number(demo->processId()));
    QTRY_VERIFY_WITH_TIMEOUT(user.column("processes", 1).value(0).contains("instrumented"), patience_ms);
    user.click("record");
    QTRY_VERIFY_WITH_TIMEOUT(user.column("scopes").contains("infer"), patience_ms);

    user.click("pause_button");
    QTRY_VERIFY_WITH_TIMEOUT(user.text("state").contains("paused"), patience_ms);
    user.click("pause_button");
    QTRY_VERIFY_WITH_TIMEOUT(user.text("state").contains("recording"), patience_ms);
    QCOMPARE(user.session().outline().pauses.size(), 1U);

    user.answer_dialog([&] { user.press(Qt::Key_C); }, "threads");
    QTRY_VERIFY_WITH_TIMEOUT(user.column("counter_list").contains("threads"), patience_ms);
    user.click("stop_button");
    QTRY_VERIFY_WITH_TIMEOUT(!user.session().window.live(), patience_ms);
    QCOMPARE(user.box.run({"kill", "-0", QString::number(demo->processId())}).status, 0);
    // The window that watched it live is still open.
    QTRY_VERIFY_WITH_TIMEOUT(!exists(store::wal_of(user.session().path())), patience_ms);
    demo->terminate();
    QCOMPARE(finish(*demo).status, 0);
  }

  void a_counter_expands_into_its_named_threads() {
    if (!perf_works(Rights::ours)) QSKIP("perf events are refused here");
    const Driver user;
    user.box.record({"-d", "3", "--", "cyclescope-demo"});
    user.open(user.box.path());
    user.click_row("counter_list", static_cast<int>(user.column("counter_list").indexOf("CPU (task-clock)")));
    user.press(Qt::Key_I);
    user.settle();
    QStringList labels;
    for (const query::InstanceCurve& row : user.session().timeline_feed.curves().instances.begin()->second)
      labels.append(QString::fromStdString(row.label));
    CHECK_CONTAINS(labels.join(' '), "frontend");
  }

  void a_call_that_hangs_is_shown_while_it_lasts() {
    const Driver user;
    user.window->start_recording(
        {.command = {"sh", "-c", "(echo open 1; sleep 60) | " BUILD_DIR "/bin/known_obedient"}});
    const query::Outline& outline = user.session().outline();
    QTRY_COMPARE_WITH_TIMEOUT(outline.hanging.size(), 1U, patience_ms);
    user.settle();
    const OpenCalls hang = outline.hanging.front();
    const Thread thread = outline.thread(hang.thread);
    // The program opens a scope and then a span, and only the innermost of a thread is shown.
    QCOMPARE(outline.name(hang.name).text, "span");
    QCOMPARE(thread.name, "known_obedient");
    const Nanos age_ns = outline.digest.progress.end_ns - hang.start_ns;
    QCOMPARE(describe_hang(outline, hang).toStdString(),
             fmt::format("span has been running for {} on known_obedient ({})",
                         format_duration(static_cast<double>(age_ns)), thread.tid));

    // The red bar starts where the call did, at the top of the timeline.
    user.session().window.show_all();
    auto* plot = user.find<TimelinePlot>("timeline");
    QVERIFY(
        has_pixel(plot->grab().toImage(), QRect(qRound(plot->x_of(hang.start_ns)) + 1, 22, 3, 14), is_red));
    QTRY_VERIFY_WITH_TIMEOUT(
        number_in(figure_of(user, "scopes", "span", "running_ns")) > static_cast<double>(age_ns),
        patience_ms);
    QVERIFY(user.session().window.live());
  }

  void run_again_offers_the_comparison() {
    const Driver user;
    user.window->start_recording({.command = {BUILD_DIR "/bin/known_scopes", "nested", "50"}});
    QTRY_VERIFY_WITH_TIMEOUT(user.find("run_again_button")->isVisible(), patience_ms);
    user.press(QKeySequence("Ctrl+R"));
    QTRY_VERIFY_WITH_TIMEOUT(user.find("banner_action")->isVisible(), patience_ms);
    user.click("banner_action");
    QTRY_VERIFY_WITH_TIMEOUT(user.column("changes").contains("outer"), patience_ms);
    QCOMPARE(store::library_sessions().size(), 2U);
    QTRY_VERIFY_WITH_TIMEOUT(!user.find<HistogramPlot>("histogram")->bars().empty(), patience_ms);

    user.find<QLineEdit>("after_from")->setText("soon");
    QTest::keyClick(user.find("after_from"), Qt::Key_Return);
    CHECK_CONTAINS(user.text("compare_note"), "'soon'");
  }

  void compare_opens_on_the_run_before_and_shows_better_as_plainly_as_worse() {
    const Driver user;
    const std::filesystem::path fixed = write_run("fixed", 3, millisecond, 1.5);
    write_run("slow", 2, 4 * millisecond);
    write_run("first", 1, 4 * millisecond);
    write_run("later", 4, millisecond);
    user.open(fixed);
    user.press(QKeySequence("Ctrl+K"));
    QCOMPARE(user.compared_names(), "slow fixed");
    QTRY_VERIFY_WITH_TIMEOUT(user.text("compare_verdict").startsWith("p99"), patience_ms);
    CHECK_CONTAINS(
        user.text("compare_verdict"),
        QRegularExpression(R"(4.00 ms → 1.00 ms, faster \(-\d+% to -\d+%\); worst 4.00 ms → 1.00 ms)"));
    QVERIFY(user.find("compare_machine")->isVisible());
    CHECK_CONTAINS(user.text("compare_machine"), "other processes used 0.0 CPUs before and 1.5 after");
    const auto* table = user.find<CostTable>("changes");
    for (const char* column : {"tail", "before_p99_ns", "p99_interval", "before_max_ns", "after_max_ns"})
      QVERIFY(!table->isColumnHidden(
          static_cast<int>(rows_of(user, "changes").table().find_column(column).value())));
    const auto shows = [&](auto colour) {
      return has_pixel(table->viewport()->grab().toImage(), table->viewport()->rect(), colour);
    };
    QVERIFY(shows(is_green) && !shows(is_red));

    // A quarter of the run after has a quarter of the calls, and the histogram before is scaled to match.
    user.find<QLineEdit>("after_to")->setText("0.044001");
    QTest::keyClick(user.find("after_to"), Qt::Key_Return);
    const std::vector<HistogramPlot::Bar>& bars = user.find<HistogramPlot>("histogram")->bars();
    QTRY_VERIFY_WITH_TIMEOUT(!bars.empty() && bars.front().count == 475, patience_ms);
    QVERIFY(bars.front().before == 1900 && bars.front().before_scaled == 475);

    user.click("swap");
    QCOMPARE(user.compared_names(), "fixed slow");
    QTRY_VERIFY_WITH_TIMEOUT(user.text("compare_verdict").contains("slower"), patience_ms);
    QVERIFY(!shows(is_green) && shows(is_red));

    user.open(store::library_folder() / "first.cyclescope");
    user.press(QKeySequence("Ctrl+K"));
    QCOMPARE(user.compared_names(), "first first");
    QTRY_VERIFY_WITH_TIMEOUT(!user.find("compare_machine")->isVisible(), patience_ms);
  }

  void sessions_tells_runs_apart_and_compares_copies_and_renames_them() {
    const Driver user;
    const std::filesystem::path slow = write_run("slow", 1, 4 * millisecond);
    const std::filesystem::path fixed = write_run("fixed", 2, millisecond);
    write_run("last", 3, millisecond);
    for (const std::filesystem::path& path : {slow, fixed})
      store::set_budgets(path, std::vector<std::string>{"step.p99<2ms"});
    user.open(slow);
    user.press(QKeySequence("Ctrl+Shift+K"));
    user.click("sessions_button");
    QTRY_COMPARE_WITH_TIMEOUT(user.column("sessions", LibraryModel::commit), QStringList(3, "ccccccc"),
                              patience_ms);
    QCOMPARE(user.column("sessions", LibraryModel::budgets), (QStringList{"", "✓ pass", "✗ 1 broken"}));
    QCOMPARE(user.column("sessions", LibraryModel::p99), (QStringList{"1.00 ms", "1.00 ms", "4.00 ms"}));

    user.click_row("sessions", 2);
    user.answer_dialog([&] { user.press(Qt::Key_F2); }, "old");
    user.click("copy_path_button");
    QCOMPARE(QApplication::clipboard()->text().toStdString(), store::library_folder() / "old.cyclescope");
    user.answer_dialog([&] { user.click("save_copy_button"); }, user.box.file("s"));
    QTRY_VERIFY_WITH_TIMEOUT(user.text("banner_text").startsWith("Saved"), patience_ms);
    QCOMPARE(user.box.report("scopes").integer("step", "count"), 2000);
    QCOMPARE(user.box.run({"cyclescope", "check", Sandbox::session}).status, 1);

    // The marked session is still 'before' under its new name.
    user.await_keys();
    user.open(store::library_folder() / "last.cyclescope");
    user.press(QKeySequence("Ctrl+K"));
    QCOMPARE(user.compared_names(), "old last");

    user.click("sessions_button");
    user.click_row("sessions", 0);
    const auto* table = user.find<QTableView>("sessions");
    QTest::mouseClick(table->viewport(), Qt::LeftButton, Qt::ControlModifier,
                      table->visualRect(table->model()->index(1, 0)).center());
    QVERIFY(!user.find("delete_session_button")->isEnabled());
    user.click("compare_sessions_button");
    QCOMPARE(user.compared_names(), "fixed last");
  }

  void budgets_show_their_verdicts_and_a_broken_one_leads_to_its_call() {
    const Driver user;
    user.open(write_run("slow", 1, 4 * millisecond));
    QVERIFY(!user.find("budget_verdict")->isVisible());
    QString warning;
    user.in_dialog(
        [&] { user.press(QKeySequence("Ctrl+B")); },
        [&](QDialog& dialog) {
          dialog.findChild<QPlainTextEdit*>()->setPlainText("other.max<1ms\nstpe.p99<2ms\nstep.p99<2ms");
          warning = dialog.findChild<QLabel*>("budget_problem")->text();
          dialog.accept();
        });
    QCOMPARE(warning, "This session has no scope named 'stpe'. Did you mean 'step'?");
    QTRY_COMPARE_WITH_TIMEOUT(user.text("budget_verdict"), "Budgets: 1 of 3 broken", patience_ms);
    user.settle();
    CHECK_CONTAINS(budget_chip(user, "? stpe")->toolTip(), "names no recorded scope");
    budget_chip(user, "✓ other.max<1ms")->click();
    QVERIFY(shown_subject(user) == "other" && !user.session().spotlight.moment());
    user.session().window.select(TimeRange{0, 100 * microsecond});
    QTest::mouseClick(budget_chip(user, "✗ step.p99<2ms  is 4.00 ms"), Qt::LeftButton);
    user.settle();
    QCOMPARE(shown_subject(user), "step");
    CHECK_CONTAINS(user.text("explanation"), "step took 4.00 ms");
    QCOMPARE(user.session().distribution_feed.distribution().worst, std::optional<double>(4 * millisecond));
  }

  void budgets_are_judged_live_and_follow_the_program_but_no_other() {
    const Driver user;
    const std::string demo = BUILD_DIR "/bin/cyclescope-demo";
    user.window->start_recording({.command = {demo}, .budgets = {"infer.max<1ns", "infer.count>0"}});
    QTRY_COMPARE_WITH_TIMEOUT(user.text("budget_verdict"), "Budgets so far: 1 of 2 broken", patience_ms);
    const auto budgets_for = [&](const std::vector<std::string>& command) {
      if (user.session().window.live()) user.press(QKeySequence("Ctrl+."));
      if (!QTest::qWaitFor([&] { return !user.session().window.live(); }, patience_ms))
        fail("it never stopped");
      user.window->start_recording({.command = command});
      if (!QTest::qWaitFor([&] { return user.session().outline().launched; }, patience_ms))
        fail("it never began");
      return user.session().outline().budgets.size();
    };
    QCOMPARE(budgets_for({demo, "--help"}), 2U);
    QCOMPARE(budgets_for({"true"}), 0U);
  }

  void a_saved_session_runs_again_only_when_confirmed_and_with_its_options() {
    const Driver user;
    user.box.record({"--max-size", "5M", "--no-causes", "-e", "threads", "-m", "twice = 2 * page-faults",
                     "--", "touch", "ran"});
    QFile::remove(user.box.file("ran"));
    user.open(user.box.path());
    const auto answer = [&](Qt::Key key) {
      user.in_dialog([&] { user.press(QKeySequence("Ctrl+R")); },
                     [key](QDialog& dialog) {
                       QTest::keyClick(&dialog, key);
                       QTest::qWait(300);
                     });
    };
    answer(Qt::Key_Return);
    QVERIFY(!QFile::exists(user.box.file("ran")));
    answer(Qt::Key_R);
    QTRY_VERIFY_WITH_TIMEOUT(user.find("banner_action")->isVisible(), patience_ms);
    QVERIFY(QFile::exists(user.box.file("ran")));
    const record::Options again = record::options_recorded_in(user.session().path());
    QVERIFY(again.max_size_bytes == 5'000'000 && !again.causes);
    QCOMPARE(again.counters, std::vector<std::string>{"threads,page-faults"});
  }

  void the_flight_recorder_keeps_its_limit_with_the_dashboard_open() {
    constexpr std::int64_t limit_bytes = 2'000'000;
    const Driver user;
    user.window->start_recording({.output = user.box.path(),
                                  .command = {BUILD_DIR "/bin/cyclescope-demo"},
                                  .max_size_bytes = limit_bytes});
    const auto bytes = [&] {
      const qint64 main_bytes = QFileInfo(user.box.file(Sandbox::session)).size();
      return main_bytes + QFileInfo(user.box.file("s.cyclescope-wal")).size();
    };
    std::int64_t most_bytes = 0;
    const auto has_thinned = [&] {
      most_bytes = std::max<std::int64_t>(most_bytes, bytes());
      return !user.session().outline().thinned.empty() &&
             user.session().outline().thinned.back().to > 3 * second;
    };
    QTRY_VERIFY_WITH_TIMEOUT(has_thinned(), 4 * patience_ms);
    CHECK_BETWEEN(most_bytes, limit_bytes / 4.0, limit_bytes);
    QTRY_VERIFY_WITH_TIMEOUT(user.find<QToolButton>("lost")->text().contains("thinned"), patience_ms);
    QVERIFY(!user.find("banner")->isVisible());
  }

  void a_foreign_file_is_imported_and_a_range_is_exported() {
    const Driver user;
    user.box.write("trace.json", R"([{"ph":"X","name":"early","ts":0,"dur":10,"pid":1,"tid":1},
                                     {"ph":"X","name":"late","ts":900,"dur":20,"pid":1,"tid":1}])");
    user.window->open_session(user.box.path("trace.json"));
    QTRY_VERIFY_WITH_TIMEOUT(user.window->dashboard() != nullptr, patience_ms);
    user.settle();
    QCOMPARE(user.column("scopes"), (QStringList{"late", "early"}));
    CHECK_CONTAINS(user.text("banner_text"), "2 calls");
    QVERIFY(has_bar(user.session().timeline_feed.call_lanes(), user.session().outline(), "late", {}));

    user.session().window.select(TimeRange{500 * microsecond, millisecond});
    user.answer_dialog([&] { user.window->findChild<QAction*>("export_excerpt")->trigger(); },
                       user.box.file("s"));
    QTRY_VERIFY_WITH_TIMEOUT(user.text("banner_text").startsWith("Saved"), patience_ms);
    QCOMPARE(user.box.report("calls").texts("name"), QStringList{"late"});
  }

  void a_file_with_no_times_is_shown_with_no_durations_and_no_rates() {
    const Driver user;
    user.box.write("in.csv", "Index,KernelName,gpu-id,SQ_WAVES\n0,scale,0,700\n1,scale,0,900\n");
    QCOMPARE(user.box.run({"cyclescope", "import", "in.csv", "-o", Sandbox::session}).status, 0);
    user.open(user.box.path());
    QCOMPARE(user.session().readings.of(user.session().outline().counters.front().id)->mean, 800.0);
    user.click_row("scopes", 0);
    user.settle();
    QVERIFY(user.find<HistogramPlot>("histogram")->bars().empty() && user.column("worst_list").empty());
    QCOMPARE(user.text("state"), "imported, with no times");
  }

  void every_page_fits_1280_by_720_and_names_its_controls() {
    const Driver user;
    make_session(store::new_library_path("made"));
    user.open(store::library_sessions().front());
    user.window->resize(1280, 720);
    for (const char* keys : {"Ctrl+N", "Alt+A", "Ctrl+L", "Ctrl+K", "Ctrl+D", "N"}) {
      user.press(QKeySequence(keys));
      user.settle();
      QCOMPARE(user.window->size().expandedTo(user.window->minimumSizeHint()), QSize(1280, 720));
      QCOMPARE(without_accessible_names(*user.window), QStringList());
    }
  }

  void no_two_actions_share_a_key_and_the_layout_is_remembered() {
    Driver user;
    QList<QKeySequence> keys;
    for (const QAction* action : user.window->menuBar()->findChildren<QAction*>()) {
      for (const QKeySequence& key : action->shortcuts()) {
        QVERIFY2(!keys.contains(key), qPrintable(key.toString()));
        keys.append(key);
      }
    }
    QVERIFY(keys.size() > 30);

    make_session(user.box.path());
    user.open(user.box.path());
    user.find<QSplitter>("below")->setSizes({500, 900});
    const int width = user.find<QSplitter>("below")->sizes().front();
    user.window->close();
    user.start();
    user.open(user.box.path());
    CHECK_BETWEEN(user.find<QSplitter>("below")->sizes().front(), width - 2, width + 2);
  }

 private:
  static QString shown_subject(const Driver& user) {
    return QString::fromStdString(user.session().subjects.subject().value().name);
  }
};

QTEST_MAIN(TestWorkbench)
#include "test_workbench.moc"
