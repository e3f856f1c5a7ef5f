// compare, check and query, on sessions whose every call is known.
#include "base/shell_words.hpp"
#include "query/comparison.hpp"
#include "query/earlier_run.hpp"
#include "query/program.hpp"
#include "record/git_commit.hpp"
#include "store/edits.hpp"
#include "store/library.hpp"
#include "support/sandbox.hpp"
#include "support/scripted_session.hpp"

#include <sys/stat.h>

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

  // About 4% of the calls take about `tail_ns`, in bursts of `burst`. Each run has a speed of its own, too.
  void write_tail(const QString& name, std::uint32_t seed, int calls, Nanos tail_ns, std::uint32_t burst,
                  std::uint32_t one_in = 25) const {
    std::mt19937 random(seed);
    const auto near = [&](Nanos usual_ns, std::uint32_t percent) {
      return usual_ns * static_cast<Nanos>(100 - percent + random() % (2 * percent + 1)) / 100;
    };
    tail_ns = near(tail_ns, 5);
    Script script;
    for (std::uint32_t left_in_burst = 0; calls > 0; --calls) {
      if (left_in_burst == 0 && random() % (one_in * burst) == 0) left_in_burst = burst;
      script.call("step", near(left_in_burst > 0 ? tail_ns : 40 * microsecond, 25));
      left_in_burst -= left_in_burst > 0 ? 1 : 0;
    }
    script.save(box_.path(name));
  }

  // Without the cost of a process.
  [[nodiscard]] Table compared(const QString& before, const QString& after) const {
    store::Session earlier(box_.path(before));
    store::Session later(box_.path(after));
    query::Notices notices;
    return query::compare({earlier, {}}, {later, {}}, notices).as_one_table();
  }

  static void write_with(const std::filesystem::path& path, const std::map<std::string, Cell>& facts) {
    Script script;
    script.repeat(10, "step", microsecond);
    for (const auto& [key, value] : facts) script.builder.set_info(key, value);
    script.save(path);
  }

  // An empty one, which the test and the programs that it runs both use.
  std::filesystem::path use_library(const QString& folder) {
    qputenv("XDG_DATA_HOME", qPrintable(box_.file(folder)));
    box_.set_variable("XDG_DATA_HOME", box_.file(folder));
    std::filesystem::create_directories(store::library_folder());
    return store::library_folder();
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

  void the_p99_interval_passes_like_runs_and_finds_a_halved_tail_data() {
    QTest::addColumn<int>("calls_before");
    QTest::addColumn<int>("calls_after");
    QTest::addColumn<std::uint32_t>("burst");
    QTest::addColumn<std::uint32_t>("one_in");
    QTest::newRow("scattered") << 2000 << 2000 << 1U << 25U;
    QTest::newRow("a longer run after") << 1500 << 6000 << 1U << 25U;
    QTest::newRow("one call in fifty is slow") << 6000 << 4000 << 1U << 50U;
    QTest::newRow("in bursts, and a shorter run after") << 12000 << 6000 << 6U << 25U;
  }
  void the_p99_interval_passes_like_runs_and_finds_a_halved_tail() {
    QFETCH(int, calls_before);
    QFETCH(int, calls_after);
    QFETCH(std::uint32_t, burst);
    QFETCH(std::uint32_t, one_in);
    int false_alarms = 0;
    for (std::uint32_t seed = 0; seed < 20; ++seed) {
      write_tail("a", seed, calls_before, 4 * millisecond, burst, one_in);
      write_tail("b", 100 + seed, calls_after, 4 * millisecond, burst, one_in);
      const Table like = compared("a", "b");
      const auto figure = [&](const char* column) { return number_in(like.at(0, column)).value(); };
      CHECK_BETWEEN(figure("p99_change"), figure("p99_change_low"), figure("p99_change_high"));
      const bool excludes_no_change = figure("p99_change_low") > 0 || figure("p99_change_high") < 0;
      QCOMPARE(like.at(0, "tail") != Cell("within noise"), excludes_no_change);
      false_alarms += excludes_no_change ? 1 : 0;

      write_tail("b", 200 + seed, calls_after, 2 * millisecond, burst, one_in);
      const Table halved = compared("a", "b");
      QCOMPARE(plain_text(halved.at(0, "tail")), "faster");
      QVERIFY(number_in(halved.at(0, "p99_change_high")).value() < 0);
      QCOMPARE(plain_text(halved.at(0, "verdict")), "within noise");
    }
    CHECK_BETWEEN(false_alarms, 0, 2);
    QCOMPARE(plain_text(compared("b", "a").at(0, "tail")), "slower");
  }

  // With two or three bursts in a run, p99 is 40 µs in some runs and 4 ms in others.
  void a_few_long_bursts_are_not_taken_for_a_change() {
    int moved_tenfold = 0;
    int false_alarms = 0;
    for (std::uint32_t seed = 0; seed < 20; ++seed) {
      write_tail("a", seed, 3000, 4 * millisecond, 100);
      write_tail("b", 100 + seed, 3000, 4 * millisecond, 100);
      const Table like = compared("a", "b");
      const double ratio = 1 + number_in(like.at(0, "p99_change")).value();
      moved_tenfold += ratio > 10 || ratio < 0.1 ? 1 : 0;
      false_alarms += like.at(0, "tail") != Cell("within noise") ? 1 : 0;
    }
    CHECK_BETWEEN(moved_tenfold, 3, 20);
    CHECK_BETWEEN(false_alarms, 0, 2);
  }

  void one_slow_spell_is_one_piece_of_evidence_however_long_and_on_however_many_threads_data() {
    QTest::addColumn<int>("threads");
    QTest::addColumn<int>("slow_rounds");
    QTest::newRow("a third of the run") << 1 << 330;
    QTest::newRow("a moment on ten threads") << 10 << 30;
  }
  void one_slow_spell_is_one_piece_of_evidence_however_long_and_on_however_many_threads() {
    QFETCH(int, threads);
    QFETCH(int, slow_rounds);
    for (const auto& [name, slow] : {std::pair{"a", 0}, {"b", slow_rounds}}) {
      Script script;
      for (int tid = 1; tid <= threads; ++tid) {
        script.thread = script.builder.add_thread(1, tid, "worker");
        for (int round = 0; round < 1000; ++round) {
          script.now_ns = round * 10 * microsecond;
          script.call("step", (round >= 410 && round < 410 + slow ? 9 : 1) * microsecond);
        }
      }
      script.save(box_.path(name));
    }
    const Table table = compared("a", "b");
    CHECK_BETWEEN(number_in(table.at(0, "p99_change")).value(), 7.8, 8.2);
    QCOMPARE(plain_text(table.at(0, "tail")), "within noise");
  }

  void a_p99_of_too_few_calls_has_no_interval() {
    write_tail("a", 1, 499, 4 * millisecond, 1);
    write_tail("b", 2, 2000, millisecond, 1);
    const QJsonObject row = rows_of({"compare", "a", "b"})[0];
    QCOMPARE(row["tail"], "too few calls");
    QVERIFY(row["p99_change"].isDouble() && row["p99_change_low"].isNull() &&
            row["p99_change_high"].isNull());
  }

  void compare_leads_with_the_tail_and_keeps_the_columns_of_csv_in_place() {
    const QString first_line = run({"compare", "old", "new"}).out.section('\n', 0, 0).simplified();
    QCOMPARE(first_line,
             "Name p99 is p99 before p99 after Δ p99 95% interval Worst before Worst after Δ worst");
    const QString header = run({"compare", "old", "new", "--format", "csv"}).out.section('\r', 0, 0);
    QVERIFY(
        header.startsWith("name,kind,unit,verdict,tail,impact_ns,before_count,after_count,count_change,"));
    CHECK_CONTAINS(header,
                   ",p50_change_high,before_value,after_value,value_change,p99_change_low,p99_change_high,");
  }

  void runs_of_unequal_length_compare_rates_and_shares_without_their_pauses() {
    for (const auto& [name, seconds] : {std::pair{"a", 1}, {"b", 4}}) {
      Script script;
      const CounterId faults = script.builder.add_counter({.name = "page-faults"});
      for (int call = 1; call <= 100 * seconds; ++call) {
        script.call("step", millisecond);
        script.now_ns = call * 10 * millisecond - 1;
      }
      script.builder.add_sample({faults, script.now_ns, script.now_ns, 50 * seconds});
      script.builder.add_gap({Gap::Kind::pause, {script.now_ns, script.now_ns + 3 * second}});
      script.now_ns += 3 * second;
      script.save(box_.path(name));
    }
    const Rows rows = rows_of({"compare", "a", "b"});
    QCOMPARE(rows[0]["count_change"], 3);
    QVERIFY(rows[0]["before_rate"] == 100 && rows[0]["after_rate"] == 100 && rows[0]["rate_change"] == 0);
    QVERIFY(rows[0]["before_share"] == 0.1 && rows[0]["after_share"] == 0.1);
    QVERIFY(rows[1]["value_change"] == 3 && rows[1]["after_rate"] == 50 && rows[1]["rate_change"] == 0);
    const Result text = run({"compare", "a", "b"});
    for (const char* part : {"Calls/s", "Share after", "page-faults/s"}) CHECK_CONTAINS(text.out, part);
    QVERIFY(!text.out.contains("+300%"));
    CHECK_CONTAINS(text.err, "last 1.00 s and 4.00 s");
    QCOMPARE(run({"compare", "b", "b"}).out.count("/s"), 0);
  }

  void another_machine_load_or_steal_is_told() {
    const std::map<std::string, Cell> usual{
        {"cpu", "Fast One"}, {"cpus", std::int64_t{2}}, {"kernel", "6.1"},    {"clock", "tsc"},
        {"clock_hz", 3e9},   {"other_load", 0.1},       {"steal_share", 0.0}, {"architecture", "x86_64"}};
    write_with(box_.path("a"), usual);
    for (const auto& [key, value, told] : std::vector<std::tuple<std::string, Cell, QString>>{
             {"cpu", "Slow One", "the CPU was Fast One before and Slow One after"},
             {"cpus", std::int64_t{8}, "the number of CPUs was 2 before and 8 after"},
             {"kernel", "6.8", "the kernel was 6.1 before and 6.8 after"},
             {"clock_hz", 2.4e9, "the clock ran at 3.00 GHz before and 2.40 GHz after"},
             {"other_load", 1.5, "other processes used 0.1 CPUs before and 1.5 after"},
             {"steal_share", 0.12, "the hypervisor took 0% of the CPU time before and 12% after"},
             {"clock_hz", 3.001e9, ""},
             {"other_load", 0.2, ""},
             {"steal_share", 0.005, ""},
             {"other_load", {}, ""},
             {"cpu", {}, ""}}) {
      std::map<std::string, Cell> facts = usual;
      facts[key] = value;
      write_with(box_.path("b"), facts);
      const Result check = run({"check", "b", "--baseline", "a"});
      QCOMPARE(check.status, 0);
      if (told.isEmpty()) {
        QCOMPARE(run({"compare", "a", "b"}).err + check.err, "");
        continue;
      }
      CHECK_CONTAINS(run({"compare", "a", "b"}).err, "may not be the program's: " + told);
      CHECK_CONTAINS(check.err,
                     QString(told).replace("before", "in the baseline").replace("after", "in this run"));
    }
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

  void a_mistyped_budget_fails_the_check_and_the_others_are_still_judged() {
    const QStringList check{"check",        "old",      "--budget",     "stpe.p99<2ms", "--budget",
                            "step.max<2ms", "--budget", "step.p99=2ms", "--budget",     "step.count>0"};
    const Result result = run(check);
    QCOMPARE(result.status, 2);
    for (const char* part : {"FAIL  step.max", "ok    step.count", "1 of 4 passed; 2 could not be checked"})
      CHECK_CONTAINS(result.out, part);
    for (const char* part : {"Did you mean 'step'?", "is written like"}) CHECK_CONTAINS(result.err, part);
    QCOMPARE(rows_of(check).texts("result"), QStringList({"error", "fail", "error", "pass"}));
    const Result no_baseline = run({"check", "old", "--budget", "step.count>0", "--baseline", "absent"});
    QCOMPARE(no_baseline.status, 2);
    CHECK_CONTAINS(no_baseline.out, "ok    step.count");
  }

  void a_baseline_takes_a_filter_and_a_floor_and_says_what_is_noise() {
    for (const auto& [name, request_ns, share_slow] : {std::tuple{"a", 900'000, 9}, {"b", 500'000, 11}}) {
      Script script;
      script.repeat(100, "request", request_ns);
      script.repeat(100, "parse", name[0] == 'a' ? 100 : 200);
      for (int block = 0; block < 20; ++block)
        script.repeat(10, "log", block * 7 % 20 < share_slow ? 2830 : 2350);
      script.save(box_.path(name));
    }
    const auto check = [&](const QStringList& more) {
      return run(QStringList{"check", "b", "--baseline", "a"} + more);
    };
    QCOMPARE(rows_of({"compare", "a", "b"}).named("log")["verdict"], "within noise");
    const Result all = check({});
    QCOMPARE(all.status, 1);
    CHECK_CONTAINS(all.out, "µs; the change is within noise");
    CHECK_CONTAINS(all.out, "1 of 3 passed; 1 failed within noise");
    QCOMPARE(rows_of({"check", "b", "--baseline", "a"}).texts("noise"),
             QStringList({"", "within noise", "slower"}));
    CHECK_CONTAINS(check({"--stat", "p99", "--name", "parse"}).out, "too few calls to tell");

    QCOMPARE(check({"--min-regression", "1us"}).status, 0);
    CHECK_CONTAINS(check({"--min-regression", "300ns"}).out, "which is 300 ns over the baseline's");
    CHECK_CONTAINS(check({"--min-regression", "300ns"}).out, "2 of 3 passed");
    for (const char* floor : {"5", "-1us", "soon"}) QCOMPARE(check({"--min-regression", floor}).status, 2);
    QCOMPARE(check({"--name", "req*"}).out.section('\n', 1), "1 of 1 passed\n");
    QCOMPARE(check({"--name", "request", "--name", "l?g"}).status, 1);
    const Result mistyped = check({"--name", "request", "--name", "prase"});
    QCOMPARE(mistyped.status, 2);
    CHECK_CONTAINS(mistyped.err, "Did you mean 'parse'?");
  }

  void of_many_failures_only_the_first_are_explained_and_each_has_its_worst_call() {
    for (const auto& [name, duration_ns] : {std::pair{"a", 1000}, {"b", 2000}}) {
      Script script;
      for (int scope = 0; scope < 300; ++scope) script.call("scope " + std::to_string(scope), duration_ns);
      script.save(box_.path(name));
    }
    const QString out = run({"check", "b", "--baseline", "a"}).out;
    QCOMPARE(out.count("took 2.00 µs"), 300);
    QCOMPARE(out.count("× the median"), 20);
  }

  void the_library_tells_runs_apart_and_opens_them_by_name() {
    const std::filesystem::path library = use_library("named");
    std::filesystem::copy(box_.path("old"), library / "it's slow.cyclescope");
    write_with(library / "quick.cyclescope", {{"git_commit", std::string(40, 'a')}});
    write_with(library / "old.cyclescope", {});
    const Rows rows = rows_of({"list", "--sessions"});
    const QJsonObject slow = rows.named("it's slow");
    QVERIFY(slow["main_scope"] == "step" && slow["max_ns"] == 5e6 && slow["budgets"] == "pass");
    CHECK_BETWEEN(slow["p99_ns"].toDouble(), 99e3, 101e3);
    QVERIFY(slow["commit"].isNull() && rows.named("quick")["budgets"].isNull());
    QCOMPARE(rows.named("quick")["commit"], QString(40, 'a'));
    CHECK_CONTAINS(run({"list", "--sessions", "quick"}).out, " aaaaaaa ");
    store::set_budgets(library / "quick.cyclescope", std::vector<std::string>{"step.max<1ns", "stpe.max<1s"});
    QCOMPARE(rows_of({"list", "--sessions"}).named("quick")["budgets"], "fail");

    for (const QStringList& arguments : QList<QStringList>{{"report", "it's slow"},
                                                           {"report", "quick.cyclescope"},
                                                           {"compare", "quick", "it's slow"},
                                                           {"check", "quick", "--baseline", "it's slow"},
                                                           {"query", "quick", "SELECT 1"},
                                                           {"metrics", "quick"},
                                                           {"export", "quick", "-o", "quick.json"}})
      QVERIFY2(run(arguments).status == 0, qPrintable(arguments.join(' ')));
    QCOMPARE(rows_of({"report", "old", "--table", "scopes"}).integer("step", "count"), 1000);  // the file's
    CHECK_CONTAINS(run({"report", "quik"}).err, "Did you mean 'quick'?");
    QCOMPARE(run({"report", "./quick"}).status, 2);
  }

  void before_is_the_nearest_earlier_run_of_the_command_and_never_a_later_one() {
    const std::filesystem::path library = use_library("ordered");
    std::int64_t origin_ns = 0;
    // The files are written in the opposite order, and all runs start within one second.
    for (const auto& [name, command] : {std::pair{"g", "./server"},
                                        {"f", "python3 -u b.py"},
                                        {"e", "./server"},
                                        {"d", "build/server --fixed"},
                                        {"c", "python3 a.py"},
                                        {"b", "./server"},
                                        {"a", "./server"}})
      write_with(library / (std::string(name) + ".cyclescope"),
                 {{"command", command}, {"start_time", "2026-03-14T10:15:00Z"}, {"origin_ns", --origin_ns}});
    for (const auto& [after, before] : {std::pair{"a", ""}, {"b", "a"}, {"d", "b"}, {"e", "b"}, {"f", ""}})
      QCOMPARE(query::run_before(library / (std::string(after) + ".cyclescope")).stem().string(), before);
    QCOMPARE(query::latest_run().stem().string(), "g");
  }

  void a_program_is_the_same_under_a_launcher_but_not_in_another_folder() {
    for (const auto& [command, program] :
         {std::pair{"env A=1 taskset -c 0,2 timeout 5s bin/app in.txt", "/home/app"},
          {"nice redis-server --port 1", "redis-server"},
          {"/opt/app 7", "app"},
          {"python3.11 -u main.py 7", "/home/python3.11 main.py"},
          {"python3 /opt/main.py", "python3 main.py"},
          {"cargo run --release", "/home/cargo run"},
          {"env", "env"}})
      QCOMPARE(query::program_of(split_words(command)).in("/home/."), program);
  }

  void a_recording_has_the_git_commit_of_its_folder_and_runs_nothing_of_gits() {
    const auto git = [&](const QString& folder, const QStringList& arguments) {
      const Result result =
          box_.run(QStringList{"git", "-C", folder, "-c", "user.name=n", "-c", "user.email=n@example.org"} +
                   arguments);
      if (result.status != 0) fail(result.err);
      return result.out.trimmed().toStdString();
    };
    box_.write("repository/deep/file", "");
    git("repository", {"init"});
    QVERIFY(!record::git_commit_of(box_.path("repository")));
    for (const QStringList& step : QList<QStringList>{{"commit", "--allow-empty", "-m", "first"},
                                                      {"pack-refs", "--all"},
                                                      {"worktree", "add", "-b", "a/b", "../tree"},
                                                      {"commit", "--allow-empty", "-m", "second"},
                                                      {"checkout", "--detach"}}) {
      git("repository", step);
      QCOMPARE(record::git_commit_of(box_.path("repository/deep")).value(),
               git("repository", {"rev-parse", "HEAD"}));
    }
    const std::string commit = git("tree", {"rev-parse", "HEAD"});
    git("tree", {"config", "core.fsmonitor", "touch " + box_.file("ran")});
    QCOMPARE(box_.run({"env", "-C", "tree", "cyclescope", "record", "-f", "-o", box_.file(Sandbox::session),
                       "true"})
                 .status,
             0);
    QCOMPARE(box_.info("git_commit").toString().toStdString(), commit);
    QVERIFY(!QFile::exists(box_.file("ran")));

    box_.write("repository/.git/HEAD", "not a commit");
    QVERIFY(!record::git_commit_of(box_.path("repository")));
    std::filesystem::remove(box_.path("repository/.git/HEAD"));
    QCOMPARE(mkfifo(box_.path("repository/.git/HEAD").c_str(), 0600), 0);
    QVERIFY(!record::git_commit_of(box_.path("repository")));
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
