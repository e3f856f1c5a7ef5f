#include "driver.hpp"
#include "plots/histogram_plot.hpp"
#include "plots/timeline_plot.hpp"
#include "record/session_info.hpp"
#include "store/edits.hpp"
#include "store/library.hpp"
#include "support/made_session.hpp"
#include "support/scripted_session.hpp"
#include "widgets/cost_table.hpp"
#include "window/caption.hpp"

#include <QClipboard>
#include <QMenu>
#include <QScreen>

using namespace cs;
using namespace cs::test;
using namespace cs::ui;

namespace {

constexpr Nanos slow_ns = 24 * millisecond;

// Eight seconds of calls of 1 ms. Every fiftieth takes 3 ms, and one in the middle takes `slow_ns`.
void write_steps(const std::filesystem::path& path) {
  Script script;
  for (int step = 1; script.now_ns < 8 * second; ++step)
    script.call("step", step == 4000 ? slow_ns : (step % 50 == 0 ? 3 : 1) * millisecond);
  script.save(path);
}

// The height of the line of that colour, at a time in seconds.
double height_of_line(const TimelinePlot& plot, const QColor& colour, double time) {
  for (const QCPGraph* graph : plot.lanes().front()->axes().graphs()) {
    const auto next = graph->data()->findBegin(time, false);
    if (graph->pen().color() != colour || next == graph->data()->constEnd()) continue;
    if (next == graph->data()->constBegin()) return next->value;
    return std::lerp(next[-1].value, next->value, (time - next[-1].key) / (next->key - next[-1].key));
  }
  return NAN;
}

QString title_in_menu(const Driver& user, const QString& name) {
  auto* action = user.find<QAction>(name);
  Q_EMIT qobject_cast<QMenu*>(action->parent())->aboutToShow();
  return action->text().remove('&');
}

bool has_ended(const Driver& user) {
  return user.find("run_again_button")->isVisible() && !user.session().window.live();
}

}  // namespace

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
    QTRY_COMPARE_WITH_TIMEOUT(user.find<QPlainTextEdit>("output")->toPlainText(),
                              "hello there -style\n/usr\n", patience_ms);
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
    QTRY_VERIFY_WITH_TIMEOUT(user.text("distribution_title").startsWith("softmax"), patience_ms);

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

  void the_p99_is_never_drawn_above_the_worst() {
    const Driver user;
    write_steps(user.box.path());
    user.open(user.box.path());
    const auto* plot = user.find<TimelinePlot>("timeline");
    const std::vector<query::DurationPoint>& points = user.session().timeline_feed.curves().durations.points;
    QVERIFY(points.size() > 300);
    for (const query::DurationPoint& point : points) {
      QVERIFY(point.p50_ns <= point.p99_ns && point.p99_ns <= point.worst.duration_ns);
      // Among its few neighbours the slow call would be the p99, but among hundreds it is not.
      if (point.worst.duration_ns == slow_ns) CHECK_BETWEEN(point.p99_ns.value_or(0), 2.9e6, 3e6);
    }
    for (int ms = 100; ms < 7900; ++ms) {
      const auto height = [&](const QColor& colour) { return height_of_line(*plot, colour, ms / 1e3); };
      CHECK_BETWEEN(height(colours().warning), height(colours().accent) - 1, height(colours().alarm) + 1);
    }
  }

  void live_lanes_slide_under_a_budget_and_the_pointer_and_stay_true_to_the_axis() {
    const Driver user;
    write_steps(user.box.path());
    store::set_budgets(user.box.path(), std::vector<std::string>{"step.p99<2ms"});
    user.open(user.box.path());
    auto* plot = user.find<TimelinePlot>("timeline");
    TimeWindow& window = user.session().window;
    const Nanos end_ns = window.whole().to;
    window.set_end(end_ns, true);
    window.follow(true);
    window.zoom(0.75);
    user.settle();
    window.set_end(end_ns, true);
    QTest::mouseMove(plot, {200, 300});
    const query::DurationPoint slow =
        std::ranges::max(user.session().timeline_feed.curves().durations.points, {},
                         [](const auto& point) { return point.worst.duration_ns; });
    const Nanos pixel_ns = plot->time_at(101) - plot->time_at(100);
    const int y = qRound(plot->lanes().front()->axes().axis(QCPAxis::atLeft)->coordToPixel(slow_ns * 0.8));
    // It looks at the screen, which a frame that slides has only partly drawn again.
    const auto shows_spike_at = [&](int x) {
      const QImage frame = plot->screen()
                               ->grabWindow(user.window->winId())
                               .toImage()
                               .copy({plot->mapTo(user.window.get(), QPoint()), plot->size()});
      return has_pixel(frame, {x - 2, y, 5, 3}, is_red) && !has_pixel(frame, {x + 3, y, 12, 3}, is_red);
    };
    const int first_x = qRound(plot->x_of(slow.worst.end_ns));
    for (int pixels = 0; pixels < 40; pixels += 4) {
      window.set_end(end_ns + pixels * pixel_ns, true);
      QTRY_VERIFY_WITH_TIMEOUT(shows_spike_at(first_x - pixels), 10'000);
    }
  }

  void the_tables_catch_up_with_the_last_step_of_a_drag() {
    const Driver user;
    write_steps(user.box.path());
    user.open(user.box.path());
    TimeWindow& window = user.session().window;
    window.show({0, second});
    for (int step = 0; step < 7; ++step) window.pan(600 * millisecond - 8 * millisecond * step);
    user.settle();
    QCOMPARE(user.session().distribution_feed.distribution().worst, std::optional<double>(slow_ns));
  }

  void an_export_says_its_range_and_takes_the_call_that_is_in_view() {
    const Driver user;
    write_steps(user.box.path("run.cyclescope"));
    user.open(user.box.path("run.cyclescope"));
    QCOMPARE(title_in_menu(user, "export_excerpt"), "The range as a session (all 8 s)…");
    user.click_row("worst_list", 0);
    user.settle();
    for (const char* name : {"export_excerpt", "export_trace"})
      CHECK_CONTAINS(title_in_menu(user, name), "(48 ms from 0:04.14");
    for (const char* name : {"export_worst", "export_histogram"})
      CHECK_CONTAINS(title_in_menu(user, name), "(all 8 s)");
    CHECK_CONTAINS(title_in_menu(user, "export_folded"), "(this call)");
    QCOMPARE(title_in_menu(user, "export_table"), "This table as CSV…");
    user.answer_dialog([&] { user.find<QAction>("export_excerpt")->trigger(); }, user.box.file("s"));
    QTRY_VERIFY_WITH_TIMEOUT(user.text("banner_text").contains("s.cyclescope: 48 ms from"), 30'000);
    CHECK_BETWEEN(user.box.report("scopes").integer("step", "count"), 22, 26);
    QVERIFY(user.box.info("excerpt_lead_in_ns").toInteger(-1) >= 0);

    user.session().window.select(TimeRange{second, 3 * second});
    user.click_tab("Scopes");
    for (const char* name : {"export_excerpt", "export_table"})
      CHECK_CONTAINS(title_in_menu(user, name), "(2 s from 0:01.0)");
  }

  void a_picture_names_its_session_and_explains_the_opened_call() {
    const Driver user;
    write_steps(user.box.path("nightly.cyclescope"));
    user.open(user.box.path("nightly.cyclescope"));
    const auto height_of_picture = [&] {
      const int lanes_height = user.find("timeline")->height();
      user.find<QAction>("copy_timeline_picture")->trigger();
      return QApplication::clipboard()->image().height() - lanes_height;
    };
    const int plain_height = height_of_picture();
    QVERIFY(plain_height > 30);
    user.click_row("worst_list", 0);
    user.settle();
    QVERIFY(height_of_picture() > plain_height + 10);
    const Caption caption = caption_of(user.session(), DashboardPage::Part::timeline);
    QCOMPARE(caption.title, "nightly");
    CHECK_CONTAINS(caption.range, "48 ms from");
    CHECK_CONTAINS(caption.explanation, "on main (100) took 24.0 ms, 24× the median");
  }

  void a_comparisons_chart_is_a_picture_from_the_window_and_with_no_display() {
    const Driver user;
    write_steps(user.box.path());
    make_session(user.box.path("old.cyclescope"));
    user.open(user.box.path());
    QVERIFY(!user.find<QAction>("export_chart_picture")->isEnabled());
    user.press(Qt::CTRL | Qt::Key_K);
    QTRY_VERIFY_WITH_TIMEOUT(!user.find<HistogramPlot>("histogram")->bars().empty(), 30'000);
    user.answer_dialog([&] { user.find<QAction>("export_chart_picture")->trigger(); },
                       user.box.file("chart"));
    const auto has_both_sides = [&](const char* name) {
      const QImage picture(user.box.file(name));
      const QRect plots = picture.rect().adjusted(0, picture.height() * 2 / 3, 0, 0);
      return has_pixel(picture, plots, [](const QColor& pixel) { return pixel == colours().warning; }) &&
             has_pixel(picture, plots, [](const QColor& pixel) { return pixel.blue() > pixel.red() + 80; });
    };
    QVERIFY(has_both_sides("chart.png"));

    const QStringList png{"cyclescope-gui", Sandbox::session, "--png", "out.png", "--before"};
    QCOMPARE(user.box.run(png + QStringList{Sandbox::session, "--before-to", "4", "--from", "4"}).err, "");
    QVERIFY(has_both_sides("out.png"));
    QCOMPARE(
        user.box.run(png + QStringList{"old.cyclescope", "--name", "scope 2", "--view", "histogram"}).err,
        "");
    QVERIFY(!has_both_sides("out.png"));
    CHECK_CONTAINS(user.box.run(png + QStringList{"old.cyclescope", "--name", "stap"}).err, "Did you mean");
    CHECK_CONTAINS(user.box.run(png + QStringList{"gone.cyclescope"}).err, "gone.cyclescope");
    CHECK_CONTAINS(user.box.run(png + QStringList{"out.png"}).err, "would replace the session");
  }

  void a_png_keeps_to_its_range() {
    const Sandbox box;
    write_steps(box.path());
    const auto run = [&](const char* from, const char* to) {
      return box
          .run({"cyclescope-gui", Sandbox::session, "--png", "out.png", "--view", "costs", "--from", from,
                "--to", to})
          .err;
    };
    // Only the slow call is far enough from the median for its scope's worst to be red.
    const auto has_alarm = [&] {
      const QImage picture(box.file("out.png"));
      return has_pixel(picture, picture.rect(), is_red);
    };
    QCOMPARE(run("4", "100"), "");
    QVERIFY(has_alarm());
    QCOMPARE(run("1", "4"), "");
    QVERIFY(!has_alarm());
    CHECK_CONTAINS(run("9", "10"), "starts after the session");
    CHECK_CONTAINS(run("2", "1"), "--from must be earlier than --to");
  }

  void run_again_keeps_the_scope_the_plots_the_tree_and_the_lanes() {
    const Driver user;
    user.window->start_recording({.command = {BUILD_DIR "/bin/known_scopes", "nested", "50"}});
    QTRY_VERIFY_WITH_TIMEOUT(has_ended(user), 30'000);
    user.settle();
    const auto subject_named = [&](query::Subject::Kind kind, const char* name) {
      return user.session().outline().find(kind, name).value_or(query::Subject());
    };
    const auto faults = [&] {
      return subject_named(query::Subject::Kind::counter, "page-faults").counter_id();
    };
    user.session().subjects.choose(subject_named(query::Subject::Kind::scope, "inner"));
    const std::size_t lanes = user.session().lanes.counters().size();
    user.session().lanes.show_counter(faults(), false);
    for (const Qt::Key key : {Qt::Key_H, Qt::Key_P, Qt::Key_T}) user.press(key);

    const std::filesystem::path first = user.session().path();
    user.press(Qt::CTRL | Qt::Key_R);
    QTRY_VERIFY_WITH_TIMEOUT(user.session().path() != first && has_ended(user), 30'000);
    user.settle();
    CHECK_CONTAINS(user.text("distribution_title"), "inner");
    QVERIFY(user.session().lanes.shows_heat_map() && user.find("percentiles")->isVisible());
    QVERIFY(user.find("tree")->isVisible());
    QVERIFY(!user.session().lanes.counters().contains(faults()));
    QCOMPARE(user.session().lanes.counters().size(), lanes - 1);
  }

  void the_start_page_sets_a_duration_and_a_size_limit() {
    const Driver user;
    Driver::type("sleep 100");
    user.find<QLineEdit>("duration")->setText("soon");
    user.click("demo");
    CHECK_CONTAINS(user.text("problem"), "takes a number of seconds, 0.001 or more, not 'soon'");
    user.find<QLineEdit>("duration")->setText("0.2");
    user.find<QLineEdit>("size_limit")->setText("1");
    user.click("record");
    CHECK_CONTAINS(user.text("problem"), "takes a number of MB, 2 or more, not '1'");
    user.find<QLineEdit>("size_limit")->setText("2.5");
    user.click("record");
    QTRY_VERIFY_WITH_TIMEOUT(user.text("state").startsWith("stopped"), 30'000);
    const record::Options options = record::options_recorded_in(user.session().path());
    QCOMPARE(options.duration_ns, std::optional(200 * millisecond));
    QCOMPARE(options.max_size_bytes, std::optional<std::int64_t>(2'500'000));
  }

  void every_page_fits_a_small_screen() {
    const Driver user;
    constexpr QSize room(1358, 700);  // 1366x768, less the window's frame and a task bar
    user.window->resize(room);
    make_session(user.box.path());
    user.click("record");  // The problem takes a line.
    QCoreApplication::processEvents();
    QCOMPARE(user.find("record")->visibleRegion(), QRegion(user.find("record")->rect()));
    user.open(user.box.path());
    user.click_row("worst_list", 0);
    user.settle();
    for (const char* page : {"flame_graph", "compare", "sessions", "new_recording"}) {
      user.find<QAction>(page)->trigger();
      QCoreApplication::processEvents();
      QCOMPARE(user.window->minimumSizeHint().expandedTo(room), room);
    }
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
    QTRY_COMPARE_WITH_TIMEOUT(
        user.box.read("scopes.csv"),
        user.box.run({"cyclescope", "report", Sandbox::session, "--format", "csv", "--name", "scope 3"})
            .out.toUtf8(),
        patience_ms);

    user.click_tab("Log");
    QCOMPARE(user.column("events").size(), std::ssize(made.events));
    user.answer_dialog([&] { user.press(Qt::CTRL | Qt::Key_E); }, user.box.file("log"));
    QTRY_COMPARE_WITH_TIMEOUT(user.box.read("log.csv").count('\n'), std::ssize(made.events) + 1, patience_ms);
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
    QTRY_COMPARE_WITH_TIMEOUT(user.column("sessions", 1), QStringList{"./made --up"}, patience_ms);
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
    QTRY_VERIFY_WITH_TIMEOUT(user.text("banner_text").contains("notes.txt"), patience_ms);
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
    QTRY_VERIFY_WITH_TIMEOUT(lightness() > 200, patience_ms);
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
