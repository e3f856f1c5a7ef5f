// Why real calls were slow, and what is running or paused while a recording lasts.
#include "query/call_lanes.hpp"
#include "query/digest.hpp"
#include "support/sandbox.hpp"
#include "support/scripted_session.hpp"
#include "support/served.hpp"

#include <fcntl.h>
#include <sched.h>

#include <QStandardPaths>

#include <csignal>

using namespace cs;
using namespace cs::test;

#define NEEDS_PERF_WITHOUT_ROOT() \
  if (!perf_works(Rights::no_root)) QSKIP("this machine refuses perf events without root")

class TestCauses : public QObject {
  Q_OBJECT

  // Rows of the worst table for the steps that went as the program planned, with its own `cpu_clock_ns`.
  Rows record_planted(const QStringList& options, Rights rights, bool counted = false) const {
    const QStringList lines =
        box_.record(options + QStringList{"--", "known_stalls", QTest::currentDataTag(), counted ? "1" : "0"},
                    rights)
            .out.split('\n', Qt::SkipEmptyParts);
    const Rows calls = box_.report("calls", {"--name", "step"});
    const Rows worst = box_.report("worst", {"--name", "step", "--limit", "5000"});
    Rows planted;
    for (const QString& line : lines) {
      for (QJsonObject row : worst) {
        if (row["start_ns"] != calls.at(line.section(' ', 0, 0).toInt())["start_ns"]) continue;
        row["cpu_clock_ns"] = line.section(' ', 1, 1).toLongLong();
        planted.append(row);
      }
    }
    return planted;
  }

  static void add_planted_stalls() {
    QTest::addColumn<QString>("cause");
    QTest::newRow("sleep") << "blocked";
    QTest::newRow("lock") << "blocked";
    QTest::newRow("faults") << "page-faults";
    QTest::newRow("compute") << "on-cpu";
    QTest::newRow("rival") << "preempted";
  }

  static void check_explained(const Rows& planted) {
    QFETCH(QString, cause);
    QCOMPARE(planted.texts("cause"), QStringList(5, cause));
    QCOMPARE(planted.texts("where"), QStringList(5, QTest::currentDataTag()));
    std::vector<double> errors;
    for (const QJsonObject& call : planted) {
      const auto ns = [&](const char* column) { return call[column].toInteger(-1); };
      CHECK_CONTAINS(call["explanation"].toString(), "× the median: ");
      QCOMPARE(ns("on_cpu_ns") + ns("preempted_ns") + ns("blocked_ns"), ns("duration_ns"));
      if (cause == "page-faults") CHECK_BETWEEN(ns("page_faults"), 500, 550);
      // The thread's own CPU clock is a second opinion. An error of 1 is 5% of it, or 200 µs if that is more.
      errors.push_back(static_cast<double>(ns("on_cpu_ns") - ns("cpu_clock_ns")) /
                       std::max(200e3, 0.05 * static_cast<double>(ns("cpu_clock_ns"))));
    }
    // Time that a hypervisor steals is in on_cpu_ns but not on the CPU clock, and nothing says which calls it
    // hit. So no call may fall short of the clock, and most must not exceed it.
    std::sort(errors.begin(), errors.end());
    CHECK_BETWEEN(errors.front(), -1, 1);
    CHECK_BETWEEN(errors[errors.size() / 2], -1, 1);
  }

  static void check_unknown(const Rows& planted, const QString& reason) {
    QCOMPARE(planted.texts("cause"), QStringList(5, "unknown"));
    QCOMPARE(planted.texts("where"), QStringList(5, QTest::currentDataTag()));
    for (const char* column : {"on_cpu_ns", "preempted_ns", "blocked_ns", "page_faults"})
      QVERIFY2(planted.front()[column].isNull(), column);
    CHECK_CONTAINS(planted.front()["why_unknown"].toString(), reason);
  }

  // Asks a session that is being recorded, which may not exist yet.
  template <typename Ask>
  bool live(Ask ask) const {
    if (!std::filesystem::exists(box_.path())) return false;
    store::Session session(box_.path());
    const store::Session::Snapshot snapshot(session);
    return ask(session);
  }

  static bool is_paused(store::Session& session) { return query::digest_of(session).paused; }
  static bool is_recording(store::Session& session) {
    return session.progress().calls > 0 && !is_paused(session);
  }

  static void check_slept(const QJsonObject& nap) {
    QCOMPARE(nap["why_unknown"].toString(), "");
    CHECK_BETWEEN(nap["blocked_ns"].toInteger() + nap["preempted_ns"].toInteger(), millisecond, end_of_time);
  }

  Sandbox box_;

 private Q_SLOTS:
  void init() { std::filesystem::remove(box_.path()); }

  void a_planted_stall_gets_its_cause_and_its_scope_without_root_data() { add_planted_stalls(); }
  void a_planted_stall_gets_its_cause_and_its_scope_without_root() {
    if (QTest::currentDataTag() == std::string_view("compute"))
      SKIP_UNDER_TSAN("its record of the computing takes page faults");
    NEEDS_PERF_WITHOUT_ROOT();
    check_explained(record_planted({}, Rights::no_root));
  }

  void a_counted_scope_gets_its_cause_with_perf_events_refused_data() { add_planted_stalls(); }
  void a_counted_scope_gets_its_cause_with_perf_events_refused() {
    if (QTest::currentDataTag() == std::string_view("compute"))
      SKIP_UNDER_TSAN("its record of the computing takes page faults");
    check_explained(record_planted({}, Rights::no_perf, true));
  }

  void a_plain_scope_says_where_and_what_to_do_with_perf_events_refused_data() { add_planted_stalls(); }
  void a_plain_scope_says_where_and_what_to_do_with_perf_events_refused() {
    check_unknown(record_planted({"--no-stacks"}, Rights::no_perf), "context switches were not recorded: ");
    const QString told = box_.run({"cyclescope", "report", Sandbox::session, "--table", "worst"}).err;
    CHECK_CONTAINS(told, "'cyclescope doctor' gives the fix");
    CHECK_CONTAINS(told, "CYCLESCOPE_COUNTED");
  }

  void no_causes_leaves_only_where_data() {
    QTest::addColumn<bool>("counted");
    QTest::newRow("sleep") << false;
    QTest::newRow("compute") << true;
  }
  void no_causes_leaves_only_where() {
    QFETCH(bool, counted);
    check_unknown(record_planted({"--no-causes"}, Rights::no_root, counted), "--no-causes");
    QVERIFY(box_.report("stalls").isEmpty());
  }

  void the_causes_table_sums_up_the_calls_above_p99() {
    NEEDS_PERF_WITHOUT_ROOT();
    box_.record({"--", "known_stalls", "sleep"}, Rights::no_root);
    const Rows causes = box_.report("causes", {"--name", "step"});
    const qsizetype blocked = causes.texts("cause").indexOf("blocked");
    QVERIFY(blocked >= 0);
    qint64 calls = 0;
    for (const QJsonObject& row : causes) calls += row["count"].toInteger();
    QCOMPARE(calls, causes[blocked]["above_p99"].toInteger());
    QCOMPARE(causes[blocked]["share"].toDouble(), causes[blocked]["count"].toDouble() / double(calls));
  }

  void a_program_with_no_scopes_has_its_stalls_data() {
    QTest::addColumn<bool>("is_on_disk");
    QTest::newRow("in the page cache") << false;
    QTest::newRow("read from disk") << true;
  }
  void a_program_with_no_scopes_has_its_stalls() {
    NEEDS_PERF_WITHOUT_ROOT();
    QFETCH(bool, is_on_disk);
    QCOMPARE(box_.run({"install", QStandardPaths::findExecutable("sleep"), "sleep"}).status, 0);
    if (is_on_disk) {
      QFile program(box_.file("sleep"));
      QVERIFY(program.open(QIODevice::ReadOnly) && fsync(program.handle()) == 0);
      QCOMPARE(posix_fadvise(program.handle(), 0, 0, POSIX_FADV_DONTNEED), 0);
    }
    box_.record({"--", "./sleep", "0.2"}, Rights::no_root);
    const Rows stalls = box_.report("stalls");
    const QJsonObject row = stalls.value(stalls.texts("state").indexOf("blocked"));
    QCOMPARE(row["name"].toString(), QString("blocked: sleep (%1)").arg(row["thread"].toInteger()));
    CHECK_BETWEEN(row["max_ns"].toInteger(), 150 * millisecond, box_.info("duration_ns").toInteger());

    const QJsonObject worst = box_.report("worst", {"--name", row["name"].toString()}).value(0);
    QCOMPARE(worst["cause"], "blocked");
    QCOMPARE(worst["blocked_ns"], row["max_ns"]);
    // The idle wait is in no worst case. A brief read from disk may leave a turn on either side of it.
    const auto time_of = [](const QJsonObject& call) {
      return TimeRange{call["start_ns"].toInteger(),
                       call["start_ns"].toInteger() + call["duration_ns"].toInteger()};
    };
    for (const QJsonObject& turn : box_.report("worst")) {
      QVERIFY2(turn["name"].toString().startsWith("turn: ") && time_of(turn).within(time_of(worst)).empty(),
               qPrintable(turn["explanation"].toString()));
    }
    qint64 count = 0;
    for (const QJsonObject& bin : box_.report("histogram", {"--name", row["name"].toString()}))
      count += bin["count"].toInteger();
    QCOMPARE(count, row["count"].toInteger());
    QVERIFY(box_.report("scopes").isEmpty());
  }

  void a_span_may_end_on_another_thread_or_out_of_order() {
    NEEDS_PERF_WITHOUT_ROOT();
    box_.record({"--", "known_stalls", "spans"}, Rights::no_root);
    const Rows worst = box_.report("worst");
    QCOMPARE(worst.size(), 4);
    const QJsonObject moved = worst.named("handed over");
    const QJsonObject kept = worst.named("kept");
    CHECK_BETWEEN(moved["duration_ns"].toInteger(), 19 * millisecond, end_of_time);
    QVERIFY(moved["thread"] != kept["thread"]);
    QCOMPARE(moved["cause"], "unknown");
    CHECK_CONTAINS(moved["why_unknown"].toString(), "another thread");
    CHECK_BETWEEN(kept["blocked_ns"].toInteger(), 150 * millisecond, kept["duration_ns"].toInteger());
    QCOMPARE(box_.report("scopes").integer("handed over", "unfinished"), 0);
  }

  void a_servers_requests_get_the_causes_that_were_planted_data() { add_a_row_for_each_of_the_rights(); }
  void a_servers_requests_get_the_causes_that_were_planted() {
    QFETCH(Rights, rights);
    // On a busy machine the recorder may miss a wait, so the server runs until it has seen one.
    QFile::remove(box_.file("server.log"));  // An earlier row's may be another user's.
    QMap<QString, Verdicts> verdicts;
    const auto is_enough = [&] { return !verdicts["queue"].right.empty() && verdicts["lock"].holders > 0; };
    for (const QDeadlineTimer deadline(120'000); !is_enough() && !deadline.hasExpired();) {
      verdicts = record_served(box_, {"requests=300", "every=20"}, rights);
      for (const Verdicts& of_kind : verdicts) QCOMPARE(of_kind.wrong, QStringList());
    }
    QVERIFY2(is_enough(), qPrintable((verdicts["lock"].unnamed + verdicts["queue"].unnamed).join('\n')));
    for (const QJsonObject& request : box_.report("worst", {"--name", "request", "--limit", "300"})) {
      const auto ns = [&request](const char* column) { return request[column].toInteger(-1); };
      QVERIFY(ns("span_queued_ns") > 0);
      if (ns("on_cpu_ns") >= 0)
        QCOMPARE(ns("span_queued_ns") + ns("on_cpu_ns") + ns("preempted_ns") + ns("blocked_ns"),
                 ns("duration_ns"));
    }
  }

  void a_span_in_c_has_stretches_and_a_moved_one_says_how_to_get_them() {
    box_.record({"--", "known_span_in_c"});
    QVERIFY(box_.report("worst").named("job")["span_queued_ns"].toInteger() > 0);
    box_.record({"--", "known_server", "requests=3", "no-stretches"});
    const QJsonObject request = box_.report("worst", {"--name", "request"}).front();
    CHECK_CONTAINS(request["why_unknown"].toString(), "span.enter()");
    CHECK_CONTAINS(request["explanation"].toString(), "meanwhile worker");
  }

  void a_call_that_hangs_is_shown_while_it_lasts() {
    const auto recorder =
        box_.start(Sandbox::record_command({"--", "known_stalls", "hang"}), Rights::no_root);
    const auto read_hangs = [](store::Session& session) {
      const std::vector<OpenCalls> calls = query::hanging_calls(session);
      return calls.size() == 1 && session.name(calls[0].name).text == "read";
    };
    QTRY_VERIFY_WITH_TIMEOUT(live(read_hangs), patience_ms);
    CHECK_BETWEEN(box_.report("scopes").integer("read", "running_ns"), 300 * millisecond, end_of_time);
    QVERIFY(live([](store::Session& session) {
      const Nanos end_ns = session.progress().end_ns;
      const query::CallLanes lanes = query::call_lanes(session, {{end_ns - millisecond, end_ns}, 100}, 1, {});
      const auto& rows = lanes.lanes.at(0).rows;
      return rows.size() == 3 && rows[2].size() == 1 && rows[2][0].open &&
             session.name(rows[2][0].name.value()).text == "read";
    }));

    QCOMPARE(finish(*recorder).status, 0);
    QVERIFY(live([](store::Session& session) { return query::hanging_calls(session).empty(); }));
    QCOMPARE(box_.report("scopes").integer("read", "count"), 301);
  }

  void a_full_kernel_ring_costs_only_the_calls_of_that_time_data() {
    QTest::addColumn<bool>("in_a_pause");
    QTest::newRow("while recording") << false;
    QTest::newRow("in a pause") << true;
  }
  void a_full_kernel_ring_costs_only_the_calls_of_that_time() {
    QFETCH(bool, in_a_pause);
    NEEDS_PERF_WITHOUT_ROOT();
    const auto recorder =
        box_.start(Sandbox::record_command({"--", "known_stalls", "flood"}), Rights::no_root);
    await_line(*recorder, "ready");
    QTRY_VERIFY_WITH_TIMEOUT(live(is_recording), patience_ms);
    if (in_a_pause) {
      send_signal(*recorder, SIGUSR1);
      QTRY_VERIFY_WITH_TIMEOUT(live(is_paused), patience_ms);
    }
    freeze(*recorder);
    recorder->write("\n");
    await_line(*recorder, "ready");
    send_signal(*recorder, SIGCONT);
    const auto has_gap = [](store::Session& session) {
      return !session.gaps(Gap::Kind::kernel_records).empty();
    };
    if (in_a_pause) send_signal(*recorder, SIGUSR2);
    QTRY_VERIFY_WITH_TIMEOUT(in_a_pause ? live(is_recording) : live(has_gap), patience_ms);
    QCOMPARE(finish(*recorder).status, 0);

    const Rows worst = box_.report("worst", {"--limit", "1000"});
    check_slept(worst.named("nap"));
    const QJsonObject loss = box_.report("losses").named("kernel-records");
    if (in_a_pause) {
      QCOMPARE(loss, QJsonObject());
      QVERIFY(!live(has_gap));
      return;
    }
    CHECK_CONTAINS(worst.named("flood")["why_unknown"].toString(), "the kernel's ring was full");
    // The largest ring holds 16,384 of the 30,000 faults.
    CHECK_BETWEEN(loss["count"].toInteger(), 30'000 - 16'384, end_of_time);
  }

  void a_program_that_moves_to_another_cpu_is_followed_there() {
    NEEDS_PERF_WITHOUT_ROOT();
    if (cpu_set_t cpus{};
        sched_getaffinity(0, sizeof cpus, &cpus) != 0 || !CPU_ISSET(0, &cpus) || !CPU_ISSET(1, &cpus))
      QSKIP("it needs CPUs 0 and 1");
    const auto recorder =
        box_.start(QStringList{"taskset", "-c", "0"} +
                       Sandbox::record_command({"--", "taskset", "-c", "1", "known_stalls", "rounds"}),
                   Rights::no_root);
    await_line(*recorder, "ready");
    const auto has_gap = [](store::Session& session) {
      return !session.gaps(Gap::Kind::kernel_records).empty();
    };
    QTRY_VERIFY_WITH_TIMEOUT(live(has_gap), patience_ms);
    recorder->write("\n");
    await_line(*recorder, "ready");
    QCOMPARE(finish(*recorder).status, 0);
    check_slept(box_.report("worst", {"--name", "nap"}).value(0));
    QVERIFY(box_.report("losses").integer("other-cpus", "count") >= 1);
    QVERIFY(box_.info("kernel_rings").toInteger() >= 2);
  }

  void a_call_on_the_cpu_may_include_steal_only_if_there_was_enough_data() {
    QTest::addColumn<QString>("steals");
    QTest::addColumn<double>("share");
    QTest::addColumn<int>("call_ms");
    QTest::addColumn<QString>("doubt");
    const QString then = "may include steal: the hypervisor took about 30.0 ms from a CPU around then";
    QTest::newRow("none") << "" << 0.0 << 35 << "";
    QTest::newRow("at that time") << "100-200:10 1000-1100:30" << 0.001 << 35 << then;
    QTest::newRow("at another time") << "100-200:30" << 0.001 << 35 << "";
    QTest::newRow("too little") << "1000-1100:30" << 0.2 << 500 << "";
    QTest::newRow("all along") << "100-200:30" << 0.2 << 3
                               << "may include steal: the hypervisor took 20% of the machine's CPU time";
  }
  void a_call_on_the_cpu_may_include_steal_only_if_there_was_enough() {
    QFETCH(QString, steals);
    QFETCH(double, share);
    QFETCH(int, call_ms);
    QFETCH(QString, doubt);
    Script script;
    script.repeat(20, "step", 40 * microsecond);
    script.now_ns = second;
    script.call("step", call_ms * millisecond);
    script.watch({{0, store::Schedule::Kind::running}});
    script.builder.set_info("steals", steals.toStdString());
    script.builder.set_info("steal_share", share);
    script.save(box_.path());
    const QJsonObject call = box_.report("worst").value(0);
    QCOMPARE(call["cause"], "on-cpu");
    QCOMPARE(call["explanation"].toString().section("; ", 1), doubt);
  }

  void time_that_a_counted_calls_cpu_clock_left_out_is_steal_where_it_can_be_nothing_else() {
    for (const bool clocks_omit_steal : {true, false}) {
      Script script;
      const NameId step = script.builder.name(NameKind::scope, "step");
      std::vector<store::CallCount> counts;
      for (const char* name :
           {usage_counter::cpu, usage_counter::faults, usage_counter::waits, usage_counter::preemptions}) {
        counts.push_back({script.builder.add_counter({.name = name, .scope = step}),
                          store::PackedCount::of(counts.empty() ? 40'000 : 0, 1)});
      }
      for (int call = 0; call < 20; ++call) {
        script.call("step", call == 10 ? 3040 * microsecond : 40 * microsecond);
        script.builder.add_counts(script.builder.track(script.thread), counts);
      }
      if (clocks_omit_steal) script.builder.set_info("clocks_omit_steal", "yes");
      script.save(box_.path());
      const QJsonObject call = box_.report("worst").value(0);
      QCOMPARE(call["cause"], clocks_omit_steal ? "preempted" : "on-cpu");
      QCOMPARE(call["preempted_ns"].toInteger(), clocks_omit_steal ? 3 * millisecond : 0);
      QCOMPARE(call["explanation"].toString().contains("by the hypervisor (steal)"), clocks_omit_steal);
    }
  }

  void a_pause_is_a_gap_that_holds_nothing_data() { add_a_row_for_each_of_the_rights(); }
  void a_pause_is_a_gap_that_holds_nothing() {
    QFETCH(Rights, rights);
    const auto recorder = box_.start(
        Sandbox::record_command({"-I", "10", "-e", "page-faults", "--", "known_stalls", "rounds"}), rights);
    await_line(*recorder, "ready");
    for (const int signal : {SIGUSR1, SIGUSR2, 0}) {
      recorder->write("\n");
      await_line(*recorder, "ready");
      if (signal == 0) break;
      send_signal(*recorder, signal);
      QTRY_VERIFY_WITH_TIMEOUT(signal == SIGUSR1 ? live(is_paused) : live(is_recording), patience_ms);
    }
    QCOMPARE(finish(*recorder).status, 0);

    const Rows scopes = box_.report("scopes");
    QCOMPARE(scopes.integer("round 0", "count"), 100);
    QVERIFY(scopes.named("round 1").isEmpty());
    QCOMPARE(scopes.integer("round 2", "count"), 100);
    // What was open across the pause has no true duration, and is counted as such.
    QVERIFY(scopes.named("all rounds").isEmpty() && scopes.named("long span").isEmpty());
    QCOMPARE(box_.report("losses").integer("paused-calls", "count"), 2);
    const Rows events = box_.report("events");
    QCOMPARE(events.texts("text"), QStringList({"0", "2"}));
    QVERIFY(events[1]["cost_ns"].isNull() && events[1]["step_ns"].isNull());
    if (perf_works(rights)) {
      for (const QJsonObject& nap : box_.report("worst", {"--name", "nap"})) check_slept(nap);
    }

    store::Session session(box_.path());
    const store::Session::Snapshot snapshot(session);
    const std::vector<TimeRange> pauses = session.gaps(Gap::Kind::pause);
    QCOMPARE(pauses.size(), 1U);
    QCOMPARE(box_.info("paused_ns").toInteger(), pauses[0].length());
    for (const QJsonObject& sample : box_.report("samples")) {
      const Nanos end_ns = sample["time_ns"].toInteger();
      const TimeRange paused =
          TimeRange{end_ns - sample["interval_ns"].toInteger(), end_ns}.within(pauses[0]);
      QVERIFY(paused.length() < pauses[0].length());
    }
    const query::CallLanes lanes =
        query::call_lanes(session, {{pauses[0].from + 1, pauses[0].to - 1}, 10}, 4, {});
    for (const query::ThreadLane& lane : lanes.lanes) {
      QVERIFY(lane.rows.empty() && lane.stalls.empty());
      for (const query::StateColumn& column : lane.states) QCOMPARE(column.known, 0.0F);
    }
    SKIP_UNDER_SANITIZERS("they take page faults of their own");
    CHECK_BETWEEN(box_.report("counters").integer("page-faults", "total"), 1000, 29'999);
  }
};

QTEST_GUILESS_MAIN(TestCauses)
#include "test_causes.moc"
