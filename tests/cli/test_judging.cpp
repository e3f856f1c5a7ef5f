// compare, check and query, on sessions whose every call is known.
#include "support/sandbox.hpp"
#include "support/scripted_session.hpp"

#include <random>

using namespace cs;
using namespace cs::test;

class TestJudging : public QObject {
  Q_OBJECT

  [[nodiscard]] Result run(const QStringList& arguments) const {
    return box_.run(QStringList{"cyclescope"} + arguments);
  }
  [[nodiscard]] Rows rows_of(const QStringList& arguments) const {
    return parse_rows(run(arguments + QStringList{"--format", "json"}).out);
  }

  // "step" has 999 calls of `step_ns`, and one that is blocked for 5 ms in "load".
  void write(const QString& name, Nanos step_ns, const char* only_here) const {
    using Mark = store::Schedule::Kind;
    Script script;
    script.repeat(999, "step", step_ns);
    script.call("step", 0, [&] {
      const Nanos start_ns = script.call("load", 5 * millisecond - 1);
      script.watch({{0, Mark::running}, {start_ns + 1, Mark::blocked}, {script.now_ns - 1, Mark::running}});
    });
    script.repeat(100, "steady", 10 * microsecond);
    script.repeat(10, only_here, microsecond);
    script.repeat(2, "a.b<int>", microsecond);
    script.builder.add_sample({script.builder.add_counter({.name = "page-faults"}), script.now_ns,
                               script.now_ns, step_ns / microsecond});
    script.builder.add_budget("step.max<6ms");
    script.save(box_.path(name));
  }

  // Calls in stretches of 200, each of which has a speed of its own, up to 15% from `usual_ns`.
  void write_drifting(const QString& name, std::uint32_t seed, Nanos usual_ns) const {
    std::mt19937 random(seed);
    Script script;
    for (int stretch = 0; stretch < 40; ++stretch)
      script.repeat(200, "step", usual_ns * static_cast<Nanos>(850 + random() % 300) / 1000);
    script.save(box_.path(name));
  }

  Sandbox box_;

 private Q_SLOTS:
  void initTestCase() {
    write("old", 100 * microsecond, "dropped");
    write("new", 120 * microsecond, "added");
  }

  void compare_lists_changes_by_impact_with_the_scopes_that_are_new_or_gone() {
    const Rows rows = rows_of({"compare", "old", "new"});
    QCOMPARE(rows.texts("name"),
             QStringList({"step", "added", "dropped", "a.b<int>", "load", "steady", "page-faults"}));
    QCOMPARE(rows.texts("verdict"),
             QStringList({"slower", "new", "gone", "too few calls", "too few calls", "within noise", ""}));
    QCOMPARE(rows.integer("step", "impact_ns"), 999 * 20 * microsecond);
    CHECK_BETWEEN(rows[0]["p50_change"].toDouble(), 0.18, 0.22);
    CHECK_BETWEEN(rows[0]["p50_change_low"].toDouble(), 0.18, rows[0]["p50_change_high"].toDouble());
    QCOMPARE(rows[0]["max_change"], 0);
    QVERIFY(rows[1]["before_p50_ns"].isNull() && rows[1]["p50_change"].isNull());
    QCOMPARE(rows.named("page-faults")["value_change"].toDouble(), 0.2);
    QCOMPARE(rows_of({"compare", "new", "old"})[0]["verdict"], "faster");

    const Result text = run({"compare", "old", "new"});
    QCOMPARE(text.status, 0);
    for (const char* part : {"slower", "+20", "Counter"}) CHECK_CONTAINS(text.out, part);
  }

  void compare_takes_two_ranges_of_one_session() {
    Script script;
    script.repeat(1000, "step", millisecond - 1);
    script.repeat(1000, "step", 2 * millisecond);
    script.save(box_.path());
    const QJsonObject row = rows_of({"compare", Sandbox::session, Sandbox::session, "--before-to", "1.0001",
                                     "--after-from", "1.0001"})[0];
    QCOMPARE(row["verdict"], "slower");
    QCOMPARE(row["before_count"], 1000);
    QCOMPARE(row["after_mean_ns"], 2e6);
  }

  void compare_allows_for_calls_that_are_not_independent() {
    int changed = 0;
    for (std::uint32_t seed = 0; seed < 20; ++seed) {
      write_drifting("a", seed, 100 * microsecond);
      write_drifting("b", 100 + seed, 100 * microsecond);
      changed += rows_of({"compare", "a", "b"})[0]["verdict"] != "within noise" ? 1 : 0;
      write_drifting("b", 100 + seed, 150 * microsecond);
      QCOMPARE(rows_of({"compare", "a", "b"})[0]["verdict"], "slower");
    }
    QCOMPARE(changed, 0);
  }

  void a_budget_passes_fails_or_is_an_error_data() {
    QTest::addColumn<int>("status");
    QTest::addColumn<QString>("told");
    QTest::newRow("step.count>=1000") << 0 << "ok    step.count is 1000; it has to be at least 1000";
    QTest::newRow("step.count>1000") << 1 << "FAIL  step.count";
    QTest::newRow("step.mean<0.11ms") << 0 << "step.mean is 105 µs";
    QTest::newRow("step.p50<102us") << 0 << "1 of 1 passed";
    QTest::newRow("step.p90 > 98 µs") << 0 << "above 98.0 µs";
    QTest::newRow("step.p99<98000ns") << 1 << "0 of 1 passed";
    QTest::newRow("step.p999<1ms") << 0 << "ok";
    QTest::newRow("step.max<=0.005s") << 0 << "ok";
    QTest::newRow("step.max<5ms") << 1 << "it has to be below 5.00 ms";
    QTest::newRow("step.max<4999999ns") << 1 << "step.max is 5000000 ns";
    QTest::newRow("`a.b<int>`.count<=2") << 0 << "ok";
    QTest::newRow("a.b<int>.max<1ns") << 1 << "FAIL  a.b<int>.max";
    QTest::newRow("page-faults<100") << 1 << "page-faults is 100";
    QTest::newRow("twice<=200") << 0 << "twice is 200";
    QTest::newRow("step.twice<1") << 1 << "step.twice has no value";
    QTest::newRow("stpe.p99<2ms") << 2 << "names no recorded scope";
    QTest::newRow("stpe.count<1") << 2 << "'step'";
    QTest::newRow("step.p98<2ms") << 2 << "'p98' is neither a formula nor one of";
    QTest::newRow("step<2ms") << 2 << "needs a statistic";
    QTest::newRow("step.p99<2") << 2 << "needs a unit";
    QTest::newRow("step.p99<2min") << 2 << "the unit 'min'";
    QTest::newRow("step.p99<nan") << 2 << "needs a number";
    QTest::newRow("step.count<2ms") << 2 << "has no unit";
    QTest::newRow("page-faults<2ms") << 2 << "has no unit";
    QTest::newRow("step.p99=2ms") << 2 << "is written like";
  }
  void a_budget_passes_fails_or_is_an_error() {
    QFETCH(int, status);
    QFETCH(QString, told);
    const Result result = run({"check", "old", "-m", "twice=2*page-faults", "--budget",
                               QString::fromUtf8(QTest::currentDataTag())});
    CHECK_CONTAINS(status == 2 ? result.err : result.out, told);
    QCOMPARE(result.status, status);
  }

  void a_failure_names_the_figure_the_limit_and_the_worst_call() {
    const Result result = run({"check", "old", "--budget", "step.max<2ms", "--budget", "steady.count>0"});
    QCOMPARE(result.status, 1);
    QCOMPARE(result.out,
             "FAIL  step.max is 5.00 ms; it has to be below 2.00 ms\n"
             "      the worst call, at 0:00.099, took 5.00 ms, 50× the median: blocked 5.00 ms in load\n"
             "ok    steady.count is 100; it has to be above 0\n"
             "1 of 2 passed\n");
    const QJsonObject row = rows_of({"check", "old", "--budget", "step.max<2ms"})[0];
    QVERIFY(row["result"] == "fail" && row["value"] == 5e6 && row["limit"] == 2e6);
    QCOMPARE(run({"check", "old", "--budget", "step.max<2ms", "--to", "0.05"}).status, 0);
  }

  void check_with_no_option_takes_the_saved_budgets_and_never_passes_on_nothing() {
    CHECK_CONTAINS(run({"check", "old"}).out, "below 6.00 ms");
    Script script;
    script.call("other", 1);
    script.save(box_.path());
    QCOMPARE(run({"check", Sandbox::session}).status, 2);
    const Result disjoint = run({"check", Sandbox::session, "--baseline", "old"});
    QCOMPARE(disjoint.status, 2);
    CHECK_CONTAINS(disjoint.err, "no scope in common");
  }

  void a_baseline_judges_each_median_unless_told_otherwise() {
    const auto against_old = [&](const QStringList& more) {
      return run(QStringList{"check", "new", "--baseline", "old"} + more);
    };
    const Result result = against_old({});
    QCOMPARE(result.status, 1);
    for (const char* part : {"FAIL  step.p50 is 120 µs", "10% over the baseline's 100 µs", "3 of 4 passed"})
      CHECK_CONTAINS(result.out, part);
    for (const char* part : {"'dropped' is gone", "'added' is not in the baseline"})
      CHECK_CONTAINS(result.err, part);
    QCOMPARE(against_old({"--max-regression", "25%"}).status, 0);
    QCOMPARE(against_old({"--max-regression", "25", "--budget", "step.count<1"}).status, 1);
    QCOMPARE(against_old({"--max-regression", "0", "--stat", "max"}).status, 0);
    for (const char* percent : {"lots", "-1", "nan"})
      QCOMPARE(against_old({"--max-regression", percent}).status, 2);
    QCOMPARE(against_old({"--stat", "p98"}).status, 2);
    QCOMPARE(run({"check", "new", "--max-regression", "5"}).status, 2);
  }

  void the_losses_of_either_side_are_told() {
    Script script;
    script.repeat(10, "step", microsecond);
    script.builder.add_loss("events", 3, "events that had no room");
    script.save(box_.path("lossy"));
    CHECK_CONTAINS(run({"check", "new", "--baseline", "lossy"}).err,
                   "the baseline: the session has losses (3 events)");
    CHECK_CONTAINS(run({"compare", "old", "lossy"}).err, "after: the session has losses (3 events)");
  }

  void an_inner_scope_of_two_kinds_is_not_blamed_for_its_median() {
    Script script;
    for (int call = 0; call < 200; ++call) {
      script.call("step", call == 0 ? 50 * microsecond : 0, [&] {
        script.call("gemm", microsecond);
        script.call("gemm", 100 * microsecond);
      });
    }
    script.save(box_.path("uneven"));
    QCOMPARE(rows_of({"report", "uneven", "--table", "worst", "--limit", "1"}).front()["where"], "step");
  }

  void a_scope_with_two_parents_is_judged_by_its_time_under_this_one() {
    Script script;
    for (int call = 0; call < 500; ++call)
      script.call("decode", 0, [&] { script.call("mm", 10 * microsecond); });
    for (int call = 0; call < 20; ++call) {
      script.call("prefill", 0, [&] {
        script.call("mm", 3 * millisecond);
        script.call("io", call == 7 ? 2500 * microsecond : microsecond);
      });
    }
    script.save(box_.path("shared"));
    QCOMPARE(rows_of({"report", "shared", "--table", "worst", "--limit", "1"}).front()["where"], "io");
  }

  void a_call_that_never_ended_breaks_a_budget_on_the_worst() {
    Script script;
    script.repeat(100, "step", microsecond);
    script.builder.add_unfinished(
        {script.builder.name(NameKind::scope, "step"), script.thread, script.now_ns});
    script.now_ns += 2 * second;
    script.save(box_.path("hung"));
    const Result result = run({"check", "hung", "--budget", "step.max<500ms", "--budget", "step.p99.9<1ms"});
    QCOMPARE(result.status, 1);
    CHECK_CONTAINS(result.out, "FAIL  step.max is 2.00 s, for a call that never ended");
    CHECK_CONTAINS(result.out, "ok    step.p999");
    CHECK_CONTAINS(run({"report", "hung", "--table", "worst"}).err, "a call of 'step' never ended");
    CHECK_CONTAINS(run({"check", "hung", "--budget", "step.max<1s", "--from", "100"}).err, "in the range");
  }

  void a_missing_session_is_bad_input() {
    for (const QStringList& arguments : QList<QStringList>{{"compare", "old", "absent"},
                                                           {"check", "old", "--baseline", "absent"},
                                                           {"query", "absent", "SELECT 1"}}) {
      const Result result = run(arguments);
      QCOMPARE(result.status, 2);
      CHECK_CONTAINS(result.err, "absent");
    }
  }

  void query_joins_the_calls_with_the_views() {
    const Rows rows =
        rows_of({"query", "old",
                 "SELECT s.name, c.thread, c.depth, count(*) AS n FROM scope_stats s JOIN calls c ON "
                 "c.name = s.name AND c.duration_ns = s.max_ns WHERE s.name IN ('load', 'steady') "
                 "GROUP BY 1"});
    QCOMPARE(rows.size(), 2);
    QCOMPARE(rows[0], QJsonObject({{"name", "load"}, {"thread", 100}, {"depth", 1}, {"n", 1}}));
    QCOMPARE(rows.integer("steady", "n"), 100);
    for (const auto& [condition, count] : {std::pair{"name = 'absent'", 0},
                                           {"name = 'STEP' COLLATE NOCASE", 1000},
                                           {"duration_ns > 4.5e6", 2},
                                           {"start_ns < 1.5", 1},
                                           {"start_ns < -5", 0},
                                           {"end_ns < 1e300", 1113},
                                           {"start_ns = NULL", 0}})
      QCOMPARE(rows_of({"query", "old", QString("SELECT 1 FROM calls WHERE ") + condition}).size(), count);
  }

  void query_prints_any_value_as_valid_text() {
    const QJsonObject row =
        rows_of({"query", "old", "SELECT NULL AS a, x'00ff' AS b, CAST(x'ff' AS TEXT) AS c, 1e999 AS d"})[0];
    QVERIFY(row["a"].isNull() && row["b"] == "00ff" && row["c"] == "\\xff" && row["d"].isNull());
    QCOMPARE(run({"query", "old", "SELECT '=1' AS a, 9007199254740993 AS b", "--format", "csv"}).out,
             "a,b\r\n'=1,9007199254740993\r\n");
  }

  void query_changes_nothing_and_says_what_is_wrong_data() {
    QTest::addColumn<QString>("told");
    for (const char* sql : {"DELETE FROM chunks", "DROP VIEW losses", "CREATE TEMP TABLE t (a)", "BEGIN",
                            "ATTACH 'made' AS other", "VACUUM INTO 'made'", "PRAGMA user_version = 9",
                            "SELECT 1; DELETE FROM chunks"})
      QTest::newRow(sql) << "only read";
    QTest::newRow("SELECT 1; SELECT 2") << "one SQL statement";
    QTest::newRow(" ") << "empty";
    QTest::newRow("SELECT * FROM call") << "There are calls, scope_stats";
    QTest::newRow("SELECT abs(-9223372036854775807 - 1)") << "overflow";
  }
  void query_changes_nothing_and_says_what_is_wrong() {
    QFETCH(QString, told);
    const QByteArray before = box_.read("old");
    const Result result = run({"query", "old", QTest::currentDataTag()});
    CHECK_CONTAINS(result.err, told);
    QCOMPARE(result.status, 2);
    QVERIFY(result.out.isEmpty() && box_.read("old") == before && !QFile::exists(box_.file("made")));
  }
};

QTEST_GUILESS_MAIN(TestJudging)
#include "test_judging.moc"
