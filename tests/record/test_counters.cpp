// Real counters on programs whose behaviour is known, with each level of rights.
#include "support/sandbox.hpp"

#include <sys/stat.h>

using namespace cs::test;

class TestCounters : public QObject {
  Q_OBJECT

  // The kernel takes perf events off whoever runs this copy, since they may not read it.
  static void add_unreadable_copy(const Sandbox& box, const QString& program) {
    QVERIFY(QFile::copy(BUILD_DIR "/bin/" + program, box.file("secret")));
    QVERIFY(chmod(qPrintable(box.file("secret")), 0111) == 0);
  }

 private Q_SLOTS:
  void a_program_that_perf_events_are_taken_off_is_counted_from_proc_data() {
    QTest::addColumn<QStringList>("arguments");
    QTest::newRow("the command") << QStringList{"--", "./secret", "pages", "5000"};
    QTest::newRow("after an exec") << QStringList{"--", "sh", "-c", "exec ./secret pages 5000"};
    QTest::newRow("a child") << QStringList{"--", "sh", "-c", "./secret pages 5000; true"};
    QTest::newRow("no causes") << QStringList{"--no-causes", "--", "./secret", "pages", "5000"};
  }
  void a_program_that_perf_events_are_taken_off_is_counted_from_proc() {
    SKIP_UNDER_SANITIZERS("they read their own program");
    QFETCH(QStringList, arguments);
    if (!perf_works(Rights::no_root)) QSKIP("this machine refuses perf events without root");
    const Sandbox box;
    add_unreadable_copy(box, "known_plain");
    box.record(QStringList{"-I", "100000", "-e", "page-faults,task-clock,minor-faults:u"} + arguments,
               Rights::no_root);
    const Rows counters = box.report("counters");
    CHECK_BETWEEN(counters.integer("page-faults", "total"), 5000, 6000);
    QVERIFY(counters.integer("task-clock", "total") > 1'000'000);
    CHECK_CONTAINS(counters.named("task-clock")["note"].toString(), "/proc, since the kernel takes");
    QVERIFY(counters.named("minor-faults:u")["total"].isNull());
    CHECK_CONTAINS(counters.named("minor-faults:u")["status"].toString(), "setuid or unreadable");
    QCOMPARE(box.report("losses").integer("detached-processes", "count"), 1);
  }

  void a_counter_has_a_gap_only_while_such_a_child_lives() {
    SKIP_UNDER_SANITIZERS("they read their own program");
    if (!perf_works(Rights::no_root)) QSKIP("this machine refuses perf events without root");
    const Sandbox box;
    add_unreadable_copy(box, "known_plain");
    const auto recorder = box.start(Sandbox::record_command({"-I", "20", "-e", "page-faults:u", "--", "sh",
                                                             "-c", "./secret pages 100; cat"}),
                                    Rights::no_root);
    const auto counts_again = [&] {
      if (!std::filesystem::exists(box.path())) return false;
      const Rows samples = box.report("samples");
      const auto is_gap = [](const QJsonObject& sample) { return sample["value"].isNull(); };
      return std::ranges::any_of(samples, is_gap) && !is_gap(samples.back());
    };
    QTRY_VERIFY_WITH_TIMEOUT(counts_again(), patience_ms);
    QCOMPARE(finish(*recorder).status, 0);
    QCOMPARE(box.report("counters").named("page-faults:u")["status"], "estimated");
  }

  void the_calls_of_such_a_program_have_no_cause_and_say_why() {
    SKIP_UNDER_SANITIZERS("they read their own program");
    if (!perf_works(Rights::no_root)) QSKIP("this machine refuses perf events without root");
    const Sandbox box;
    add_unreadable_copy(box, "known_counted");
    box.record({"--", "./secret", "sleeps", "5"}, Rights::no_root);
    const QJsonObject call = box.report("worst").named("sleeps");
    QCOMPARE(call["cause"], "unknown");
    CHECK_CONTAINS(call["why_unknown"].toString(), "setuid or unreadable");
  }

  void programs_that_only_start_and_end_are_not_taken_for_such() {
    if (!perf_works(Rights::no_root)) QSKIP("this machine refuses perf events without root");
    const Sandbox box;
    box.record({"--", "sh", "-c", "for i in $(seq 50); do /bin/true; env /bin/true; done"}, Rights::no_root);
    QVERIFY(!box.report("losses").texts("kind").contains("detached-processes"));
  }

  void page_faults_of_a_compiler_agree_with_perf_stat_data() { add_a_row_for_each_of_the_rights(); }
  void page_faults_of_a_compiler_agree_with_perf_stat() {
    QFETCH(Rights, rights);
    const Rights perfs_rights = rights == Rights::no_perf ? Rights::ours : rights;
    if (!perf_works(perfs_rights))
      QSKIP("this machine refuses perf events, so perf stat has no figure to compare with");
    const Sandbox box;
    box.write(
        "big.cpp",
        "#include <map>\n#include <string>\nint f(std::map<std::string, int>& m) { return m[\"a\"]; }\n");
    const QStringList compile{"--", "g++", "-O1", "-c", "big.cpp", "-o", "/dev/null"};
    const Result perf =
        box.run(QStringList{"perf", "stat", "-x,", "-e", "page-faults"} + compile, perfs_rights);
    const double expected = perf.err.section(',', 0, 0).toDouble();
    QVERIFY2(expected > 1000, qPrintable(perf.err));
    box.record(compile, rights);
    CHECK_BETWEEN(box.report("counters").integer("page-faults", "total"), expected * 0.97, expected * 1.03);
  }

  void each_sleep_is_a_context_switch_even_in_threads_that_have_exited_data() {
    add_a_row_for_each_of_the_rights();
  }
  void each_sleep_is_a_context_switch_even_in_threads_that_have_exited() {
    QFETCH(Rights, rights);
    for (const char* mode : {"sleeps", "sleeps-in-threads"}) {
      const Sandbox box;
      const long own_count = box.record({"--", "known_plain", mode, "200"}, rights).out.toLong();
      QVERIFY(own_count >= 190);
      const Rows counters = box.report("counters");
      // The program's own count has the switches before its exec, and lacks those of its exit.
      CHECK_BETWEEN(counters.integer("context-switches", "total"), own_count - 20, own_count + 50);
      QCOMPARE(counters.named("context-switches")["status"], "ok");
    }
  }

  void memory_and_faults_follow_the_pages_touched_data() { add_a_row_for_each_of_the_rights(); }
  void memory_and_faults_follow_the_pages_touched() {
    SKIP_UNDER_SANITIZERS("their shadow memory takes page faults of its own");
    QFETCH(Rights, rights);
    const Sandbox box;
    box.record({"-I", "20", "--", "known_plain", "pages-in-threads", "20000"}, rights);
    const Rows counters = box.report("counters");
    const double bytes = 20000.0 * static_cast<double>(sysconf(_SC_PAGESIZE));
    CHECK_BETWEEN(counters.integer("page-faults", "total"), 20'000, 20'600);
    CHECK_BETWEEN(counters.integer("resident-memory", "max"), bytes, bytes + 12e6);
    QVERIFY(counters.integer("resident-memory", "min") > 0);
    QCOMPARE(counters.named("resident-memory")["kind"], "gauge");
    QCOMPARE(counters.named("task-clock")["unit"], "ns");
    qint64 in_samples = 0;
    for (const QJsonObject& sample : box.report("samples", {"--name", "page-faults"}))
      in_samples += sample["value"].toInteger();
    QCOMPARE(in_samples, counters.integer("page-faults", "total"));
  }

  void a_counter_that_cannot_be_had_says_why_and_is_never_zero() {
    const Sandbox box;
    box.record({"-e", "cycles,task-clock", "--", "true"}, Rights::no_perf);
    const Rows counters = box.report("counters");
    QCOMPARE(counters.texts("name"), (QStringList{"cycles", "task-clock"}));
    for (const char* column : {"total", "mean", "min", "max"})
      QVERIFY(counters.named("cycles")[column].isNull());
    CHECK_CONTAINS(counters.named("cycles")["status"].toString(), "perf");
    QVERIFY(box.report("samples", {"--name", "cycles"}).isEmpty());
    QVERIFY(counters.integer("task-clock", "total") > 0);
  }

  void every_deadline_is_sampled_or_counted_as_missed() {
    const Sandbox box;
    box.record({"-I", "1", "-e", "task-clock", "--", "sleep", "0.5"});
    const qint64 samples = box.report("counters").integer("task-clock", "samples");
    const qint64 missed = std::max<qint64>(box.report("losses").integer("missed-samples", "count"), 0);
    const Rows rows = box.report("samples");
    // The last sample is taken at the exit, not on a deadline.
    const qint64 deadlines = rows[rows.size() - 2]["time_ns"].toInteger() / 1'000'000;
    CHECK_BETWEEN(samples - 1 + missed, deadlines - 20, deadlines);
  }
};

QTEST_GUILESS_MAIN(TestCounters)
#include "test_counters.moc"
