// A program with no scopes in the dashboard: its turns, their waits and holders, and its deadlocks.
#include "driver.hpp"
#include "plots/thread_lanes.hpp"
#include "plots/timeline_plot.hpp"
#include "query/span_bars.hpp"
#include "support/made_session.hpp"
#include "support/request_session.hpp"
#include "support/scripted_session.hpp"
#include "support/server_session.hpp"
#include "widgets/tables_panel.hpp"

#include <QComboBox>
#include <QMenu>
#include <QPlainTextEdit>
#include <QSpinBox>

using namespace cs;
using namespace cs::test;
using namespace cs::ui;

namespace {

void open_server(const Driver& user, Server server = Server()) {
  server.save(user.box.path());
  user.open(user.box.path());
}

void open_the_spike(const Driver& user) {
  user.press(Qt::Key_N);
  user.settle();
  user.settle();
}

TableId table_in_view(const Driver& user) { return user.window->dashboard()->tables().current_id(); }

QString words_of_empty_view(const Driver& user) {
  QStringList words;
  for (const QLabel* label : user.find("empty_state")->findChildren<QLabel*>()) {
    if (label->isVisible()) words.append(label->text());
  }
  return words.join('\n');
}

ThreadRows rows_of(const Driver& user, const std::string& thread) {
  for (const std::unique_ptr<Lane>& lane : user.find<TimelinePlot>("timeline")->lanes()) {
    const auto* threads = dynamic_cast<const ThreadLanes*>(lane.get());
    for (const ThreadRows& rows : threads == nullptr ? std::vector<ThreadRows>() : threads->rows()) {
      if (rows.lane->thread.name == thread) return rows;
    }
  }
  fail(QString::fromStdString("there is no lane for " + thread));
}

std::set<std::string> threads_with_lanes(const Driver& user) {
  std::set<std::string> names;
  for (const query::ThreadLane& lane : user.session().timeline_feed.call_lanes().lanes)
    names.insert(lane.thread.name);
  return names;
}

// The items of the menu that a right click opens, which is then closed.
QStringList menu_at(QWidget* widget, QPoint position) {
  QStringList items;
  QTimer::singleShot(0, [&items] {
    auto* menu = qobject_cast<QMenu*>(QApplication::activePopupWidget());
    if (menu == nullptr) return;
    for (const QAction* action : menu->actions()) {
      if (action->isEnabled()) items.append(action->text().remove('&'));
    }
    menu->close();
  });
  QContextMenuEvent event(QContextMenuEvent::Mouse, position, widget->mapToGlobal(position));
  QApplication::sendEvent(widget, &event);
  QCoreApplication::processEvents();
  return items;
}

}  // namespace

class TestTurns : public QObject {
  Q_OBJECT

 private Q_SLOTS:
  void the_tail_tab_leads_to_a_request_and_its_stretches() {
    const Driver user;
    const Requests requests(user.box.path());
    user.open(user.box.path());
    user.click_row("scopes", static_cast<int>(user.column("scopes").indexOf("request")));
    user.click_tab("Tail");
    QCOMPARE(user.column("places", 1), (QStringList{"unknown", "blocked", "queued", "blocked", "on-cpu"}));
    user.click_row("places", 3);
    user.settle();
    CHECK_CONTAINS(user.text("explanation"), "held by janitor");
    CHECK_CONTAINS(user.text("call_facts"), "with 2 stretches on worker-1");
    QTRY_COMPARE_WITH_TIMEOUT(user.session().timeline_feed.call_lanes().arrows.size(), 2U, patience_ms);
    QCOMPARE(rows_of(user, "worker-1").lane->stretch_rows, 1U);
    QCOMPARE(colours().series.size(), query::plain_colours);
  }

  void the_first_screen_has_the_turns_and_explains_the_worst() {
    const Driver user;
    open_server(user);
    QCOMPARE(table_in_view(user), TableId::pools);
    QVERIFY(user.column("pools").contains("turn: worker-* (*)"));
    QVERIFY(user.text("distribution_title").startsWith("turn: worker-* (*)"));
    QVERIFY(user.find("worst_turn")->isVisible());
    CHECK_CONTAINS(
        user.text("worst_turn"),
        "worker-2 (102) took 41.0 ms, 410× the median: waited 40.9 ms in Cache<b>::get (cache.cpp:88) "
        "for the mutex g_cache, held by flusher (103), which was in fsync of /var/log/app.log");
    user.click("worst_turn_link");
    user.settle();
    QCOMPARE(user.session().spotlight.moment(), Server::spike);
    QVERIFY(!user.find("worst_turn")->isVisible());
    user.press(Qt::Key_Escape);
    QCOMPARE(table_in_view(user), TableId::pools);
  }

  void a_program_with_scopes_still_opens_on_them() {
    const Driver user;
    make_session(user.box.path());
    user.open(user.box.path());
    QCOMPARE(table_in_view(user), TableId::scopes);
    QVERIFY(!user.find("worst_turn")->isVisible() && !user.find("deadlock")->isVisible());
  }

  void a_pool_opens_into_its_threads_and_both_export_as_the_report() {
    const Driver user;
    open_server(user);
    for (const char* table : {"pools", "turns"}) {
      user.answer_dialog([&] { user.press(Qt::CTRL | Qt::Key_E); }, user.box.file(table));
      QTRY_COMPARE_WITH_TIMEOUT(
          user.box.read(QString(table) + ".csv"),
          user.box.run({"cyclescope", "report", Sandbox::session, "--format", "csv", "--table", table})
              .out.toUtf8(),
          patience_ms);
      user.await_keys();
      if (table_in_view(user) == TableId::pools) user.press(Qt::Key_T);
      user.settle();
    }
    user.click_row("turns", static_cast<int>(user.column("turns").indexOf("turn: worker-1 (101)")));
    user.settle();
    QCOMPARE(user.session().distribution_feed.distribution().histogram.count(), 1000);
    QCOMPARE(user.session().distribution_feed.distribution().worst, 100.0 * microsecond);
  }

  void the_inspector_has_the_stack_of_the_turn_beside_that_of_the_holder() {
    const Driver user;
    open_server(user);
    open_the_spike(user);
    CHECK_CONTAINS(user.text("explanation"), "This turn took 41.0 ms");
    CHECK_CONTAINS(user.text("call_facts"), "Stacks cover 100% of the excess");
    QCOMPARE(user.text("doing_0"), "40.9 ms waiting for the mutex g_cache");
    QCOMPARE(user.column("stack_0"), (QStringList{"Cache<b>::get", "serve"}));
    QCOMPARE(user.column("stack_0", 1), (QStringList{"cache.cpp:88", "cache.cpp:20"}));
    QCOMPARE(user.find<QToolButton>("chain_1")->text(), "→ held by flusher (103)");
    CHECK_CONTAINS(user.text("doing_1"), "fsync of /var/log/app.log");
    QCOMPARE(user.column("stack_1"), (QStringList{"Log::flush", "flush_loop"}));
    QVERIFY(user.find("stack_1")->isVisible() && !user.find("inside")->isVisible());

    user.press(QKeySequence::Copy);
    CHECK_CONTAINS(QApplication::clipboard()->text(), "\tLog::flush\t/bin/server\t/src/cache.cpp\t51\r\n");
    user.click("chain_1");
    QCOMPARE(user.session().spotlight.visited_thread(), ThreadId{3});
    user.click("of_parts");
    QVERIFY(!user.find("stack_1")->isVisible() && user.find("inside")->isVisible());

    // The next turn was on its CPU, and has no stack and no holder.
    user.click("of_stacks");
    open_the_spike(user);
    QVERIFY(!user.find("stack_1")->isVisible() && !user.find("of_stacks")->isVisible());
  }

  void the_inspector_names_the_rival_of_a_preempted_turn() {
    using Kind = store::Schedule::Kind;
    const Driver user;
    Server server;
    const std::size_t victim = server.add_thread("worker-3");
    server.add_turn(victim, {second, second + 90 * millisecond});
    auto& entries = server.threads[victim].schedule.entries;
    entries.insert(entries.begin() + 1, {{second + 10 * microsecond, Kind::preempted},
                                         {second + 89 * millisecond, Kind::running}});
    server.add_turn(server.add_thread("hog"), {second + 10 * microsecond, second + 89 * millisecond});
    open_server(user, std::move(server));
    open_the_spike(user);
    QCOMPARE(user.find<QToolButton>("chain_1")->text(), "→ preempted by hog (105)");
    user.click("chain_1");
    user.settle();
    QVERIFY(threads_with_lanes(user).contains("hog"));
  }

  void a_call_with_no_known_cause_leaves_the_room_to_its_parts() {
    const Driver user;
    Script script;
    script.repeat(10, "work", millisecond);
    script.save(user.box.path());
    user.open(user.box.path());
    open_the_spike(user);
    QVERIFY(user.find("inside")->height() > 150);
  }

  void a_function_has_the_same_menu_in_a_stack_and_in_a_table() {
    const Driver user;
    open_server(user);
    open_the_spike(user);
    QVERIFY(menu_at(user.find<QTableView>("stack_0")->viewport(), {40, 8}).contains("Open in the editor"));
    user.click_tab("Waits");
    user.click_row("waits", 0);
    const Frame frame = user.window->dashboard()->tables().chosen_function().value();
    QCOMPARE(frame.location(), "/src/cache.cpp:88");
    QVERIFY(menu_at(&user.window->dashboard()->tables(), {40, 70}).contains("Open in the editor"));
  }

  void a_wait_has_a_bar_whose_arrow_and_click_lead_to_the_holder() {
    const Driver user;
    open_server(user);
    open_the_spike(user);
    auto* plot = user.find<TimelinePlot>("timeline");
    const ThreadRows waiter = rows_of(user, "worker-2");
    const ThreadRows holder = rows_of(user, "flusher");
    QCOMPARE(holder.top, waiter.bottom());
    QVERIFY(waiter.row_height > rows_of(user, "worker-1").row_height);
    const int from = qRound(plot->x_of(Server::spike.from + 20 * millisecond));
    const int to = qRound(plot->x_of(Server::spike.to));
    // Nothing but the arrow crosses the holder's title there.
    const QRect between(from, holder.top + 2, to - from, 4);
    QVERIFY(has_pixel(plot->grab().toImage(), between,
                      [](const QColor& pixel) { return pixel.lightness() > 180; }));

    QTest::mouseClick(plot, Qt::LeftButton, {}, {from, waiter.waits_top() + 4});
    QCOMPARE(user.session().spotlight.visited_thread(), holder.lane->thread.id);
  }

  void the_wheel_reaches_every_thread() {
    const Driver user;
    Server server;
    for (int number = 0; number < 40; ++number)
      server.add_turn(server.add_thread(fmt::format("idle-{}", number)), {0, microsecond});
    open_server(user, std::move(server));
    open_the_spike(user);
    auto* plot = user.find<TimelinePlot>("timeline");
    std::set<std::string> seen = threads_with_lanes(user);
    QVERIFY(seen.size() < 20);
    for (int turn = 0; turn < 40; ++turn) {
      turn_wheel(plot, {20, plot->visibleRegion().boundingRect().center().y()}, -1);
      user.settle();
      seen.merge(threads_with_lanes(user));
    }
    QCOMPARE(seen.size(), 44U);
    QVERIFY(plot->y() < 0);
  }

  void a_budget_of_turns_is_accepted_and_drawn() {
    const Driver user;
    open_server(user);
    user.in_dialog([&] { user.press(Qt::CTRL | Qt::Key_B); },
                   [](QDialog& dialog) {
                     const auto is_warned = [&](const QString& budget) {
                       dialog.findChild<QPlainTextEdit*>()->setPlainText(budget);
                       return std::ranges::any_of(dialog.findChildren<QLabel*>(), [](const QLabel* label) {
                         return label->text().contains("turn: w");
                       });
                     };
                     QVERIFY(is_warned("turn: wanderer*.p99<2ms"));
                     QVERIFY(!is_warned("turn: worker*.p99<2ms"));
                     dialog.accept();
                   });
    user.settle();
    QCOMPARE(user.session().outline().budgets_of(user.session().subjects.subject().value()).size(), 1U);
  }

  void compare_matches_pools_whose_threads_have_other_ids() {
    const Driver user;
    Server(500, 50 * microsecond).save(user.box.path("before.cyclescope"));
    user.open(user.box.path("before.cyclescope"));
    user.press(Qt::CTRL | Qt::SHIFT | Qt::Key_K);
    open_server(user);
    user.press(Qt::CTRL | Qt::Key_K);
    QTRY_VERIFY_WITH_TIMEOUT(user.column("changes").contains("turn: worker-* (*)"), patience_ms);
    const TableModel& rows = user.find<CostTable>("changes")->rows();
    QCOMPARE(rows.at(rows.row_with_key("turn: worker-* (*)").value(), "verdict"), Cell("slower"));
  }

  void a_picture_can_be_of_a_threads_turns() {
    const Sandbox box;
    Server().save(box.path());
    QList<QImage> pictures;
    for (const char* name : {"turn: worker-1 (101)", "turn: worker-* (*)"}) {
      QCOMPARE(box.run({"cyclescope-gui", Sandbox::session, "--png", "out.png", "--name", name}).err, "");
      pictures.append(QImage(box.file("out.png")));
    }
    QVERIFY(!pictures.front().isNull() && pictures.front() != pictures.back());
  }

  void a_real_deadlock_is_shown_while_it_lasts() {
    SKIP_UNDER_SANITIZERS("their interceptors stand between the program and the C library");
    const Driver user;
    user.window->start_recording(
        {.command = {"sh", "-c", "sleep 100 | \"$0\" deadlock", BUILD_DIR "/bin/known_watched"}});
    QTRY_VERIFY_WITH_TIMEOUT(user.find("deadlock")->isVisible(), patience_ms);
    QVERIFY(user.session().window.live());
    for (const char* part :
         {"Deadlock since", "held by lefty (", "held by righty (", "mutex g_left", "mutex g_right"})
      CHECK_CONTAINS(user.text("deadlock"), part);
    user.click("deadlock_link");
    QTRY_VERIFY_WITH_TIMEOUT(threads_with_lanes(user).contains("lefty"), patience_ms);
    for (const char* thread : {"lefty", "righty"}) {
      const std::vector<Wait> waits = rows_of(user, thread).lane->waits;
      QVERIFY(!waits.empty() && waits.back().open && waits.back().holder);
    }
  }

  void the_start_page_chooses_the_stacks_and_remembers_them() {
    Driver user;
    const auto record = [&](int choice) {
      user.press(Qt::CTRL | Qt::Key_N);
      user.find<QLineEdit>("command")->setText("true");
      user.find<QComboBox>("stacks")->setCurrentIndex(choice);
      user.click("record");
      QTRY_VERIFY_WITH_TIMEOUT(!user.session().window.live(), patience_ms);
      QTRY_VERIFY_WITH_TIMEOUT(!user.find("stop_button")->isEnabled(), patience_ms);
    };
    record(2);
    QCOMPARE(user.session().outline().sampling, query::Sampling::none);
    user.find<QSpinBox>("rate")->setValue(123);
    record(1);
    QCOMPARE(store::Session(user.session().path()).info(store::info_key::stacks), Cell(std::int64_t{123}));
    user.start();
    QCOMPARE(user.find<QComboBox>("stacks")->currentIndex(), 1);
    QCOMPARE(user.find<QSpinBox>("rate")->value(), 123);
  }

  void the_start_page_chooses_annotations_and_remembers_them() {
    Driver user;
    user.find<QLineEdit>("command")->setText("true");
    user.find<QAbstractButton>("nvtx")->click();
    user.click("record");
    QTRY_VERIFY_WITH_TIMEOUT(!user.session().window.live(), patience_ms);
    QTRY_VERIFY_WITH_TIMEOUT(!user.find("stop_button")->isEnabled(), patience_ms);
    QCOMPARE(store::Session(user.session().path()).info("annotations"), Cell("nvtx"));
    user.start();
    QVERIFY(user.find<QAbstractButton>("nvtx")->isChecked());
    QVERIFY(!user.find<QAbstractButton>("itt")->isChecked());
  }

  void with_no_stacks_the_flame_graph_names_the_flag() {
    if (!perf_works(Rights::ours)) QSKIP("turns need perf events");
    const Driver user;
    user.box.record({"--no-stacks", "--", "sh", "-c", "for i in 1 2 3 4 5; do sleep 0.01; done"});
    user.open(user.box.path());
    QVERIFY(user.session().subjects.subject().value().is_of_turns());
    user.press(Qt::Key_V);
    user.settle();
    CHECK_CONTAINS(words_of_empty_view(user), "recorded with --no-stacks");
  }

  void with_perf_events_refused_it_opens_on_the_waits_and_the_empty_tables_say_why() {
    const Driver user;
    user.box.record({"--", "sleep", "0.2"}, Rights::no_perf);
    user.open(user.box.path());
    QCOMPARE(table_in_view(user), TableId::waits);
    user.click_tab("Scopes");
    CHECK_CONTAINS(words_of_empty_view(user), "The Waits tab");
    user.click_tab("Turns");
    CHECK_CONTAINS(words_of_empty_view(user), user.box.info("no_turns").toString());
  }
};

QTEST_MAIN(TestTurns)
#include "test_turns.moc"
