// Real recordings of programs whose calls are known.
#include "support/sandbox.hpp"

#include <csignal>

using namespace cs::test;

class TestScopes : public QObject {
  Q_OBJECT

  // The recorder reads nothing until the program has done all its work.
  static Result record_while_frozen(const Sandbox& box, const QString& mode, const QString& count) {
    const auto recorder = box.start(Sandbox::record_command({"--", "known_scopes", mode, count}));
    await_line(*recorder, "ready");
    freeze(*recorder);
    recorder->write("\n");
    await_line(*recorder, "done");
    send_signal(*recorder, SIGCONT);
    return finish(*recorder);
  }

 private Q_SLOTS:
  void counts_are_exact_for_four_threads_of_nested_scopes_data() {
    QTest::addColumn<QString>("clock");
    QTest::addColumn<Rights>("rights");
    QTest::newRow("the best clock") << "" << Rights::ours;
    QTest::newRow("the monotonic clock") << "monotonic" << Rights::ours;
    QTest::newRow("perf refused") << "" << Rights::no_perf;
  }
  void counts_are_exact_for_four_threads_of_nested_scopes() {
    QFETCH(QString, clock);
    QFETCH(Rights, rights);
    Sandbox box;
    box.set_variable("CYCLESCOPE_CLOCK", clock);
    box.record({"--", "known_scopes", "threads", "25000"}, rights);
    const Rows scopes = box.report("scopes");
    QCOMPARE(scopes.texts("name").mid(0, 2), (QStringList{"outer", "inner"}));
    QCOMPARE(scopes.integer("outer", "count"), 100'000);
    QCOMPARE(scopes.integer("inner", "count"), 300'000);
    QCOMPARE(scopes.integer("leaf 2", "count"), 100'000);
    QCOMPARE(scopes.integer("outer", "self_ns"),
             scopes.integer("outer", "total_ns") - scopes.integer("inner", "total_ns"));
    QCOMPARE(scopes.integer("outer", "folded") + scopes.integer("outer", "unfinished"), 0);
    QVERIFY(scopes.named("outer")["file"].toString().endsWith("scopes.cpp"));
    if (!clock.isEmpty()) QCOMPARE(box.info("clock"), clock);
  }

  void a_burst_of_events_is_kept_whole_and_in_order() {
    const Sandbox box;
    box.record({"--", "known_scopes", "events", "20000"});
    const Rows events = box.report("events");
    QCOMPARE(events.size(), 20'000);
    for (int i = 0; i < events.size(); ++i) QCOMPARE(events[i]["text"], QString("event %1").arg(i));
    QCOMPARE(events[1]["cost_ns"], events[1]["elapsed_ns"]);
    QCOMPARE(events[8]["cost_ns"].toInteger(),
             events[8]["time_ns"].toInteger() - events[4]["time_ns"].toInteger());
    QVERIFY(events[0]["step_ns"].isNull());
    const Rows types = box.report("event-types");
    QCOMPARE(types.integer("rare", "count"), 5000);
    QCOMPARE(types.integer("rare", "total_step_ns") + types.integer("common", "total_step_ns"),
             events.back()["elapsed_ns"].toInteger());
  }

  void one_slow_call_among_a_thousand_is_the_worst() {
    const Sandbox box;
    box.record({"--", "known_scopes", "one-slow-call"});
    const QJsonObject worst = box.report("worst", {"--name", "work"}).front();
    const Rows calls = box.report("calls");
    QCOMPARE(worst["start_ns"], calls.at(600)["start_ns"]);
    QVERIFY(worst["duration_ns"].toInteger() >= 49'950'000);
    CHECK_BETWEEN(box.report("events").front()["time_ns"].toInteger(), calls[599]["start_ns"].toInteger(),
                  worst["start_ns"].toInteger());
    const QJsonObject work = box.report("scopes").named("work");
    QCOMPARE(work["max_ns"], worst["duration_ns"]);
    CHECK_BETWEEN(work["p50_ns"].toInteger(), 99'000, 110'000);
    CHECK_BETWEEN(work["max_clock_cycles"].toDouble() / work["max_ns"].toDouble() * 1e9 /
                      box.info("clock_hz").toDouble(),
                  0.999, 1.001);
  }

  void a_threads_first_scopes_take_no_page_fault_inside_a_timed_scope() {
    SKIP_UNDER_SANITIZERS("their shadow memory takes page faults of its own");
    const Sandbox box;
    QCOMPARE(box.record({"--", "known_scopes", "faults-inside-scopes", "100000"}).out, "0\n");
    QCOMPARE(box.report("scopes").integer("odd", "count"), 50'000);
  }

  void recursion_is_busy_once() {
    const Sandbox box;
    box.record({"--", "known_scopes", "recurse", "10000"});
    const Rows scopes = box.report("scopes");
    QCOMPARE(scopes.integer("recurse", "count"), 10'000);
    QCOMPARE(scopes.integer("recurse", "busy_ns"), scopes.integer("recurse", "max_ns"));
    QCOMPARE(scopes.integer("recurse", "self_ns"), scopes.integer("recurse", "max_ns"));
    QCOMPARE(box.report("calls", {"--limit", "1"}).front()["depth"], 9999);
  }

  void forked_and_executed_children_are_recorded() {
    const Sandbox box;
    box.record({"--", "sh", "-c", "known_scopes children 100; true"});
    QCOMPARE(box.report("scopes").integer("outer", "count"), 300);
    const Rows calls = box.report("calls", {"--name", "outer"});
    QVERIFY(calls.front()["pid"] != calls.back()["pid"]);
  }

  void the_c_forms_record_and_may_overlap() {
    const Sandbox box;
    box.record({"--", "known_in_c", "at run time"});
    const Rows scopes = box.report("scopes");
    QCOMPARE(scopes.integer("at run time", "count"), 100);
    for (const char* name : {"first", "second"})
      QCOMPARE(scopes.integer(name, "count") * 10 + scopes.integer(name, "unfinished"), 10);
    QCOMPARE(scopes.integer("open", "unfinished"), 1);
    QVERIFY(scopes.named("open")["max_ns"].isNull());
    QCOMPARE(box.report("event-types").integer("round", "count"), 100);
    QCOMPARE(box.report("counters").named("index")["mean"], 49.5);
  }

  void profilers_and_logs_appear_in_the_session() {
    const Sandbox box;
    const double own_worst = box.record({"--", "known_scopes", "classes"}).out.toDouble();
    const Rows scopes = box.report("scopes");
    for (const char* name : {"first", "second", "around"})
      QCOMPARE(scopes.integer(name, "count") * 10 + scopes.integer(name, "unfinished"), 100);
    CHECK_BETWEEN(scopes.integer("first", "max_clock_cycles"), own_worst * 0.999 - 5, own_worst * 1.001 + 5);
    QCOMPARE(box.report("events").size(), 10);
  }

  void long_text_is_cut_between_characters_and_odd_names_stay_text() {
    const Sandbox box;
    const Result result = box.record({"--", "known_scopes", "odd-text"});
    QCOMPARE(box.report("events").texts("text"),
             (QStringList{"x" + QString("é").repeated(511) + "…", QString(1024, 'a')}));
    QStringList names = box.report("scopes").texts("name");
    names.sort();
    QCOMPARE(names, (QStringList{"\033[31mred", "'; DROP TABLE names; --", "<b>bold</b>", "=SUM(A1)",
                                 "a,\"b\"\nc", "bad \\xff byte"}));
    QVERIFY(!result.err.contains('\033'));
  }

  void values_that_are_not_finite_are_missing_and_counted() {
    const Sandbox box;
    box.record({"--", "known_scopes", "values"});
    QJsonArray values;
    for (const QJsonObject& sample : box.report("samples", {"--name", "level"}))
      values.append(sample["value"]);
    QCOMPARE(values, (QJsonArray{3, -1.5, QJsonValue(), 8, QJsonValue()}));
    const Rows counters = box.report("counters");
    QVERIFY(counters.named("level")["total"].isNull());
    QCOMPARE(counters.integer("page-faults (2)", "max"), 7);
    QCOMPARE(box.report("losses").integer("non-finite-values", "count"), 2);
  }

  void a_full_ring_folds_calls_and_keeps_count_total_and_worst() {
    const Sandbox box;
    QCOMPARE(record_while_frozen(box, "flood", "4000000").status, 0);

    const Rows scopes = box.report("scopes");
    QCOMPARE(scopes.integer("flood", "count"), 4'000'000);
    CHECK_BETWEEN(scopes.integer("flood", "folded"), 1'000'000, 3'000'000);
    QCOMPARE(box.report("losses").integer("folded-calls", "count"), scopes.integer("flood", "folded") + 1);
    CHECK_BETWEEN(scopes.integer("flood", "max_ns"), 199'800'000, scopes.integer("around", "max_ns"));
    QCOMPARE(scopes.integer("around", "count") * 10 + scopes.integer("around", "unfinished"), 10);
    const qint64 in_children = scopes.integer("around", "total_ns") - scopes.integer("around", "self_ns");
    const qint64 slack = in_children / 200;
    CHECK_BETWEEN(scopes.integer("flood", "total_ns"), in_children - slack, in_children + slack);

    const QString middle =
        QString::number(box.report("calls", {"--limit", "1"}).front()["start_ns"].toDouble() / 1e9 + 0.15);
    CHECK_CONTAINS(box.run({"cyclescope", "report", Sandbox::session, "--from", middle}).err, "widened");
  }

  void a_backlog_of_events_is_kept_whole_and_in_order() {
    const Sandbox box;
    QCOMPARE(record_while_frozen(box, "flood-of-events", "6000").status, 0);
    // An event that was passed on after a later one would have no cost.
    QCOMPARE(
        box.run({"sqlite3", Sandbox::session, "SELECT count(*), count(cost_ns), count(step_ns) FROM events"})
            .out,
        "48000|48000|47992\n");
    QCOMPARE(box.report("counters").integer("level", "samples"), 48'000);
    QCOMPARE(box.report("scopes", {"--tag", "round=1"}).integer("span", "count"), 24'000);
  }

  void a_crash_keeps_finished_calls_and_shows_open_ones() {
    const Sandbox box;
    QCOMPARE(box.run(Sandbox::record_command({"--", "known_scopes", "crash", "1000"})).status, 128 + SIGABRT);
    const Rows scopes = box.report("scopes");
    QCOMPARE(scopes.integer("outer", "count"), 1000);
    QCOMPARE(scopes.integer("doomed", "unfinished"), 1);
    QCOMPARE(box.info("ended_cleanly"), "yes");
  }
};

QTEST_GUILESS_MAIN(TestScopes)
#include "test_scopes.moc"
