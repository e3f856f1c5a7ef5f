// The classes that work with no recorder.
#include "support/sandbox.hpp"

#include <cyclescope/cyclescope.hpp>

#include <sstream>
#include <thread>

class TestClasses : public QObject {
  Q_OBJECT

  template <typename Dumps, typename... Tag>
  static QString dump_of(const Dumps& thing, Tag... tag) {
    std::ostringstream out;
    thing.dump(out, tag...);
    return QString::fromStdString(out.str());
  }

 private Q_SLOTS:
  void a_profiler_has_no_figures_before_a_call() {
    const cyclescope::CycleProfiler profiler("decode");
    QCOMPARE(profiler.count(), 0U);
    QVERIFY(!profiler.average() && !profiler.worst() && !profiler.stddev());
    QCOMPARE(dump_of(profiler, "tag"), "[tag] decode: 0 calls\n");
  }

  void misuse_of_a_profiler_returns_false_and_harms_nothing() {
    cyclescope::CycleProfiler profiler("decode");
    QVERIFY(!profiler.stop());
    QVERIFY(profiler.start());
    QVERIFY(!profiler.start());
    QVERIFY(profiler.stop());
    QVERIFY(!profiler.stop());
    QCOMPARE(profiler.count(), 1U);
    QCOMPARE(profiler.stddev(), 0.0);
  }

  void a_profilers_figures_fit_its_calls() {
    cyclescope::CycleProfiler profiler("decode");
    profiler.start();
    profiler.stop();
    const double first = profiler.average().value();
    profiler.start();
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
    profiler.stop();
    const double second = 2 * profiler.average().value() - first;
    QCOMPARE(static_cast<double>(profiler.worst().value()), std::max(first, second));
    QCOMPARE(profiler.stddev().value(), std::abs(second - first) / 2);
    CHECK_CONTAINS(dump_of(profiler, "tag"), "worst " + QString::number(profiler.worst().value()));
    profiler.reset();
    QVERIFY(profiler.count() == 0 && !profiler.worst());
  }

  void a_logs_cost_runs_from_the_previous_event_of_the_type() {
    cyclescope::EventLog log;
    for (const char* type : {"a", "b", "a", "b"}) log.record(type, "%s\n", type);
    std::vector<QStringList> lines;
    for (const QString& line : dump_of(log).split('\n', Qt::SkipEmptyParts))
      lines.push_back(QString(line).remove('.').split(' ', Qt::SkipEmptyParts));
    QCOMPARE(lines.size(), 4U);
    QCOMPARE(lines[0], (QStringList{"0000", "0000", "a\\x0a"}));
    QCOMPARE(lines[1][1], lines[1][0]);
    QCOMPARE(lines[3][1].toLong(), lines[3][0].toLong() - lines[1][0].toLong());
  }

  void a_full_log_counts_what_did_not_fit_from_every_thread() {
    cyclescope::EventLog log(100);
    std::array<std::thread, 4> threads;
    for (std::thread& thread : threads) {
      thread = std::thread([&log] {
        for (int i = 0; i < 1000; ++i) log.record("type", "%d", i);
      });
    }
    for (std::thread& thread : threads) thread.join();
    QCOMPARE(dump_of(log).count('\n'), 101);
    CHECK_CONTAINS(dump_of(log), "3900 events did not fit");
    log.reset();
    QCOMPARE(dump_of(log), "");
  }

  void macros_evaluate_nothing_while_nothing_records() {
    int evaluations = 0;
    const auto name = [&] { return ++evaluations > 0 ? "name" : ""; };
    CYCLESCOPE_NAMED(name());
    CYCLESCOPE_EVENT("type", "%s", name());
    CYCLESCOPE_VALUE(name(), 1);
    QCOMPARE(evaluations, 0);
  }
};

QTEST_GUILESS_MAIN(TestClasses)
#include "test_classes.moc"
