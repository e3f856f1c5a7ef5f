// A program that was written for the first release is recorded in full: as it was linked then, and rebuilt.
#include "faults/obedient.hpp"
#include "support/imports.hpp"

#include <csignal>

using namespace cs::test;

class TestProbe : public QObject {
  Q_OBJECT

  static QString program(const char* name) {
    QFETCH_GLOBAL(QString, prefix);
    return prefix + name;
  }

  // These come of a busy machine, whatever the probe.
  static QString losses_in(const Sandbox& box) {
    QStringList kinds = box.report("losses").texts("kind");
    kinds.removeAll("missed-samples");
    kinds.removeAll("kernel-records");
    if (is_sanitized) kinds.removeAll("broken-stacks");  // LeakSanitizer's thread has no end to its stack.
    return kinds.join(' ');
  }

 private Q_SLOTS:
  void initTestCase_data() {
    QTest::addColumn<QString>("prefix");
    QTest::newRow("linked with the first release") << "known_release1_";
    QTest::newRow("rebuilt") << "known_rebuilt1_";
  }

  void a_launched_program_is_recorded_with_its_threads_and_children() {
    const Sandbox box;
    box.record({"--", "sh", "-c", "$0 threads 1000 && $0 children 100 && $0 classes", program("scopes")});
    const Rows scopes = box.report("scopes");
    QCOMPARE(scopes.integer("outer", "count"), 4300);
    QCOMPARE(scopes.integer("inner", "count"), 12900);
    QCOMPARE(scopes.integer("leaf 2", "count"), 4300);
    QCOMPARE(scopes.integer("first", "count"), 10);
    QCOMPARE(scopes.integer("outer", "self_ns"),
             scopes.integer("outer", "total_ns") - scopes.integer("inner", "total_ns"));
    QCOMPARE(box.report("event-types").integer("log", "count"), 10);
    QCOMPARE(losses_in(box), "");
  }

  void a_c_program_is_recorded_with_its_events_and_values() {
    const Sandbox box;
    box.record({"--", program("in_c")});
    const Rows scopes = box.report("scopes");
    QCOMPARE(scopes.integer("named", "count"), 100);
    QCOMPARE(scopes.integer("second", "count"), 1);
    QCOMPARE(scopes.integer("open", "unfinished"), 1);
    QCOMPARE(box.report("events").last()["text"], "round 99");
    QCOMPARE(box.report("counters").integer("index", "samples"), 100);
    QCOMPARE(losses_in(box), "");
  }

  void its_counted_scopes_count_what_they_do_today() {
    SKIP_UNDER_SANITIZERS("they take page faults of their own");
    if (!perf_works(Rights::ours)) QSKIP("this machine refuses perf events");
    const auto counts_of = [](const QString& name) {
      const Sandbox box;
      box.record({"-e", "page-faults", "--", name, "scopes", "20"});
      return box.report("scopes");
    };
    const Rows found = counts_of(program("counted"));
    const Rows today = counts_of("known_counted");
    QCOMPARE(found.size(), today.size());
    qint64 all_faults = 0;
    for (const QString& scope : today.texts("name")) {
      QCOMPARE(found.integer(scope, "count"), today.integer(scope, "count"));
      const qint64 faults = today.integer(scope, "page-faults");
      CHECK_BETWEEN(found.integer(scope, "page-faults"), faults - 10, faults + 10);
      all_faults += faults;
    }
    QVERIFY(all_faults > 100);
  }

  void a_running_program_is_attached_to_again_and_again() {
    const Sandbox box;
    const auto running = box.start({program("obedient")});
    tell(*running, {"work 7", "is-recorded 0"});
    for (int turn = 0; turn < 2; ++turn) {
      QFile::remove(box.file(Sandbox::session));
      const auto recorder = box.start(Sandbox::record_command({"-p", QString::number(running->processId())}));
      box.await_session();
      tell(*running, {"work 1000", "threads 100", "open 3", "close 3", "event 5"});
      send_signal(*recorder, SIGINT);
      CHECK_SUCCEEDS(finish(*recorder));
      const Rows scopes = box.report("scopes");
      QCOMPARE(scopes.integer("work", "count"), 1300);
      QCOMPARE(scopes.integer("scope", "count"), 3);
      QCOMPARE(scopes.integer("span", "count"), 3);
      QCOMPARE(box.report("events").texts("text"), QStringList{"5"});
      QCOMPARE(losses_in(box), "");
      tell(*running, {"is-recorded 0"});
    }
    CHECK_SUCCEEDS(finish(*running));
  }
};

QTEST_GUILESS_MAIN(TestProbe)
#include "test_probe.moc"
