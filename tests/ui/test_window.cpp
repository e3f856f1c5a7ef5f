#include "driver.hpp"
#include "plots/histogram_plot.hpp"
#include "plots/timeline_plot.hpp"
#include "store/library.hpp"
#include "support/made_session.hpp"
#include "widgets/cost_table.hpp"

#include <QClipboard>

using namespace cs;
using namespace cs::test;
using namespace cs::ui;

class TestWindow : public QObject {
  Q_OBJECT

 private Q_SLOTS:
  void the_start_page_runs_a_command_and_shows_its_output() {
    const Driver user;
    user.find<QLineEdit>("folder")->setText("/usr");
    user.find<QLineEdit>("environment")->setText("GREETING='hello there'");
    Driver::type("sh -c 'echo $GREETING $0; pwd; exit 3' -style");
    user.click("record");
    QTRY_VERIFY_WITH_TIMEOUT(user.text("state").startsWith("exited with status 3"), 30'000);
    user.settle();
    QVERIFY(user.find("empty_state")->isVisible());
    QVERIFY(user.column("counter_list").contains("page-faults"));
    user.click_tab("Output");
    QTRY_COMPARE(user.find<QPlainTextEdit>("output")->toPlainText(), "hello there -style\n/usr\n");
  }

  void a_command_that_cannot_run_is_explained_on_the_start_page() {
    const Driver user;
    Driver::type("<b>nothing</b>");
    user.press(Qt::Key_Return);
    CHECK_CONTAINS(user.text("problem"), "Cannot run '<b>nothing</b>'");
    QCOMPARE(user.find<QLabel>("problem")->textFormat(), Qt::PlainText);
    QVERIFY(store::library_sessions().empty());
  }

  void the_demo_runs_live_holds_the_selection_and_stops_whole() {
    const Driver user;
    user.click("demo");
    QTRY_VERIFY_WITH_TIMEOUT(user.session().outline().find(query::Subject::Kind::scope, "softmax") &&
                                 user.column("scopes").contains("softmax"),
                             30'000);
    QVERIFY(user.session().window.following());
    user.click_row("scopes", static_cast<int>(user.column("scopes").indexOf("softmax")));
    const QStringList counts = user.column("scopes", 1);
    QTRY_VERIFY_WITH_TIMEOUT(user.column("scopes", 1) != counts, 30'000);
    QCOMPARE(user.find<QTableView>("scopes")->selectionModel()->selectedRows().value(0).data(), "softmax");
    QTRY_VERIFY(user.text("distribution_title").startsWith("softmax"));

    user.click("follow_button");
    const TimeRange held = user.session().window.visible();
    QTRY_VERIFY_WITH_TIMEOUT(user.session().window.whole().to > held.to + second / 4, 30'000);
    QCOMPARE(user.session().window.visible(), held);
    user.click("stop_button");
    QTRY_VERIFY_WITH_TIMEOUT(user.text("state").startsWith("stopped"), 30'000);
    QVERIFY(user.session().outline().digest.progress.state == store::SessionState::finished);
  }

  void the_wheel_zooms_at_the_pointer_a_drag_pans_and_the_tables_follow() {
    const Driver user;
    const MadeSession made = make_session(user.box.path());
    user.open(user.box.path());
    auto* plot = user.find<TimelinePlot>("timeline");
    const TimeWindow& window = user.session().window;
    const Nanos pointed_ns = plot->time_at(400);
    turn_wheel(plot, {400, 100}, 4);
    QVERIFY(window.visible().length() < window.whole().length() / 3);
    CHECK_BETWEEN(plot->x_of(pointed_ns), 399, 401);
    drag(plot, {400, 100}, {300, 100});
    CHECK_BETWEEN(plot->x_of(pointed_ns), 299, 301);
    drag(plot, {300, 100}, {700, 100}, Qt::ShiftModifier);
    user.settle();

    const TimeRange selected{plot->time_at(300), plot->time_at(700)};
    QCOMPARE(window.figures(), selected);
    const TableModel& rows = user.find<CostTable>("scopes")->rows();
    const auto is_counted = [&](const Call& call) {
      return call.name == NameId{2} && selected.contains(call.end_ns());
    };
    QCOMPARE(rows.at(rows.row_with_key("scope 2").value(), "count"),
             Cell(std::count_if(made.calls.begin(), made.calls.end(), is_counted)));
    user.press(Qt::Key_Escape);
    user.press(Qt::Key_Home);
    QCOMPARE(user.text("range"), "whole session");
  }

  void one_slow_call_is_drawn_at_every_zoom_and_is_one_click_away() {
    const Driver user;
    user.box.record({"--", "known_scopes", "one-slow-call"});
    user.open(user.box.path());
    const QJsonObject worst = user.box.report("worst").front();
    const TimeRange call{worst["start_ns"].toInteger(),
                         worst["start_ns"].toInteger() + worst["duration_ns"].toInteger()};
    auto* plot = user.find<TimelinePlot>("timeline");
    for (int zoom = 0; zoom < 7; ++zoom) {
      const QCPAxis* axis = plot->lanes().front()->axes().axis(QCPAxis::atLeft);
      const QPoint peak(qRound(plot->x_of(call.to)),
                        qRound(axis->coordToPixel(static_cast<double>(call.length()))));
      QVERIFY(has_pixel(plot->grab().toImage(), QRect(peak - QPoint(2, 2), QSize(5, 5)), is_red));
      user.session().window.zoom(0.2, call.to);
      user.settle();
    }

    user.press(Qt::Key_Home);
    user.settle();
    user.click_row("worst_list", 0);
    QCOMPARE(user.session().spotlight.moment(), call);
    QCOMPARE(user.session().window.visible().within(call), call);
  }

  void the_histogram_holds_every_call_in_time_or_clock_cycles() {
    const Driver user;
    user.box.record({"--", "known_scopes", "one-slow-call"});
    user.open(user.box.path());
    const std::vector<HistogramPlot::Bar>& bars = user.find<HistogramPlot>("histogram")->bars();
    QCOMPARE(std::accumulate(bars.begin(), bars.end(), 0L,
                             [](long sum, const auto& bar) { return sum + bar.count; }),
             1001);
    const double last_ns = bars.back().high;
    user.click("in_cycles");
    QCOMPARE(bars.back().high, last_ns * user.box.info("clock_hz").toDouble() / 1e9);
  }

  void tables_sort_filter_copy_and_export() {
    const Driver user;
    const MadeSession made = make_session(user.box.path());
    user.open(user.box.path());
    QTest::mouseClick(user.find<QTableView>("scopes")->horizontalHeader()->viewport(), Qt::LeftButton, {},
                      {30, 10});
    QCOMPARE(user.column("scopes"), (QStringList{"scope 0", "scope 1", "scope 2", "scope 3"}));
    user.press(QKeySequence::Find);
    Driver::type("e 3");
    QCOMPARE(user.column("scopes"), QStringList{"scope 3"});
    user.press(Qt::Key_Escape);
    user.press(QKeySequence::Copy);
    CHECK_CONTAINS(QApplication::clipboard()->text(), "\r\nscope 3\t");
    user.answer_dialog([&] { user.press(Qt::CTRL | Qt::Key_E); }, user.box.file("scopes"));
    QTRY_COMPARE(
        user.box.read("scopes.csv"),
        user.box.run({"cyclescope", "report", Sandbox::session, "--format", "csv", "--name", "scope 3"})
            .out.toUtf8());

    user.click_tab("Log");
    QCOMPARE(user.column("events").size(), std::ssize(made.events));
    user.answer_dialog([&] { user.press(Qt::CTRL | Qt::Key_E); }, user.box.file("log"));
    QTRY_COMPARE(user.box.read("log.csv").count('\n'), std::ssize(made.events) + 1);
    user.answer_dialog([&] { user.press(Qt::CTRL | Qt::SHIFT | Qt::Key_E); }, user.box.file("all"));
    QCOMPARE(QImage(user.box.file("all.png")).width(), 1600);
  }

  void the_browser_searches_opens_renames_and_asks_before_it_deletes() {
    const Driver user;
    const std::filesystem::path kept = store::new_library_path("kept");
    make_session(kept);
    make_session(store::new_library_path("other"));
    user.click("sessions_button");
    user.press(QKeySequence::Find);
    Driver::type("OTH");
    QTRY_COMPARE(user.column("sessions", 1), QStringList{"./made --up"});
    user.click_row("sessions", 0);
    user.answer_dialog([&] { user.press(Qt::Key_F2); }, "another");
    user.press(Qt::Key_Return);
    QVERIFY(user.window->dashboard() != nullptr);
    QCOMPARE(user.session().path().filename(), "another.cyclescope");

    user.click("sessions_button");
    user.in_dialog([&] { user.press(Qt::Key_Delete); },
                   [](QDialog& dialog) { QTest::keyClick(&dialog, Qt::Key_Return); });
    QCOMPARE(store::library_sessions().size(), 2U);
    user.in_dialog([&] { user.press(Qt::Key_Delete); },
                   [](QDialog& dialog) {
                     QTest::keyClick(&dialog, Qt::Key_D);
                     QTest::qWait(300);
                   });
    QCOMPARE(store::library_sessions(), std::vector{kept});
    QVERIFY(user.window->dashboard() == nullptr);
  }

  void a_dropped_file_opens_or_is_explained() {
    const Driver user;
    make_session(user.box.path());
    user.box.write("notes.txt", "not a session");
    for (const char* name : {Sandbox::session, "notes.txt"}) {
      QMimeData data;
      data.setUrls({QUrl::fromLocalFile(user.box.file(name))});
      QDragEnterEvent enter({300, 300}, Qt::CopyAction, &data, Qt::LeftButton, {});
      QDropEvent drop({300, 300}, Qt::CopyAction, &data, Qt::LeftButton, {});
      QApplication::sendEvent(user.window.get(), &enter);
      QApplication::sendEvent(user.window.get(), &drop);
      QCOMPARE(user.session().path(), user.box.path());
    }
    QTRY_VERIFY(user.text("banner_text").contains("notes.txt"));
  }

  void the_theme_changes_and_is_remembered() {
    const Driver user;
    make_session(user.box.path());
    user.open(user.box.path());
    const auto lightness = [&] {
      return user.find("timeline")->grab().toImage().pixelColor(5, 2).lightness();
    };
    QVERIFY(lightness() < 60);
    user.press(Qt::CTRL | Qt::Key_T);
    QTRY_VERIFY(lightness() > 200);
    QVERIFY(Theme::remembered() == Theme::Mode::light);
  }

  void every_view_makes_a_png_with_no_display() {
    Sandbox box;
    for (const char* variable : {"DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"})
      box.set_variable(variable, "");
    make_session(box.path());
    QList<QImage> pictures;
    for (const char* view : {"dashboard", "timeline", "costs", "histogram"}) {
      const Result result = box.run({"cyclescope-gui", Sandbox::session, "--png", "out.png", "--view", view,
                                     "--name", "scope 1", "--size", "1300x700"});
      QCOMPARE(result.err, "");
      const QImage picture(box.file("out.png"));
      QCOMPARE(picture.size(), QSize(1300, 700));
      QVERIFY(has_pixel(picture, picture.rect(), is_red) && !pictures.contains(picture));
      pictures.append(picture);
    }
    const Result wrong =
        box.run({"cyclescope-gui", Sandbox::session, "--png", "wrong.png", "--name", "scope1"});
    QCOMPARE(wrong.status, 2);
    QVERIFY(wrong.err.contains("Did you mean") && !QFile::exists(box.file("wrong.png")));
    CHECK_CONTAINS(box.run({"cyclescope-gui"}).err, "no display");
  }

  void an_exemplars_call_is_opened_and_one_that_the_session_lacks_is_refused() {
    const Sandbox box;
    make_session(box.path());
    const QString call =
        box.run({"cyclescope", "metrics", Sandbox::session}).out.section("call=\"", 1).section('"', 0, 0);
    const QStringList picture{"cyclescope-gui", Sandbox::session, "--view", "timeline", "--png"};
    QCOMPARE(box.run(picture + QStringList{"call.png", "--call", call}).err, "");
    QCOMPARE(box.run(picture + QStringList{"whole.png", "--name", "scope 0"}).err, "");
    QVERIFY(QImage(box.file("call.png")) != QImage(box.file("whole.png")));
    CHECK_CONTAINS(box.run(picture + QStringList{"wrong.png", "--call", "1:2"}).err, "has no call 1:2");
  }

  void qts_own_options_reach_the_command_and_a_signal_leaves_the_session_whole() {
    const Sandbox box;
    const auto gui = box.start({"cyclescope-gui", "-o", Sandbox::session, "--", "sh", "-c",
                                "echo \"$@\" > said; exec sleep 100", "sh", "-style", "x", "-platform", "y"});
    QTRY_COMPARE_WITH_TIMEOUT(box.read("said"), "-style x -platform y\n", 30'000);
    gui->terminate();
    QCOMPARE(finish(*gui).status, 0);
    QCOMPARE(box.info("ended_cleanly"), "yes");
    QVERIFY(!QFile::exists(box.file("s.cyclescope-wal")));
  }
};

QTEST_MAIN(TestWindow)
#include "test_window.moc"
