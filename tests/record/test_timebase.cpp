#include "faults/obedient.hpp"
#include "record/timebase.hpp"
#include "support/sandbox.hpp"

using namespace cs;
using namespace cs::record;
using namespace cs::test;

class TestTimebase : public QObject {
  Q_OBJECT

  // A 3 GHz clock.
  static ClockPair at(Nanos time_ns, std::int64_t jump = 0) {
    return {static_cast<std::uint64_t>(1'000'000'000'000 + 3 * time_ns + jump), 77 * second + time_ns};
  }

  // Runs a command for which the file 'clocks' stands in for the kernel's list.
  static QStringList with_stand_in() {
    const QString clocks = "/sys/devices/system/clocksource/clocksource0/available_clocksource";
    return {"unshare", "-rm", "sh", "-c", "mount --bind clocks " + clocks + " && exec \"$@\"", "sh"};
  }
  static bool has_stand_in(const Sandbox& box) {
    box.write("clocks", "tsc hpet acpi_pm \n");
    return box.run(with_stand_in() + Sandbox::record_command({"--", "true"})).status == 0 &&
           box.info("clock") == "tsc";
  }

 private Q_SLOTS:
  void a_tsc_that_the_kernel_has_rejected_is_not_used() {
    const Sandbox box;
    if (!has_stand_in(box)) QSKIP("it takes an invariant TSC, and the right to mount");
    box.write("clocks", "hyperv_clocksource_tsc_page acpi_pm \n");
    QCOMPARE(
        box.run(with_stand_in() + Sandbox::record_command({"--", "known_obedient", "work", "10"})).status, 0);
    QCOMPARE(box.info("clock"), "monotonic");
    QCOMPARE(box.report("scopes").integer("work", "count"), 10);
    QCOMPARE(box.report("losses").integer("rejected-clock", "count"), -1);
    CHECK_CONTAINS(box.run(with_stand_in() + QStringList{"cyclescope", "doctor"}).out,
                   "does not trust the TSC");
  }

  void a_tsc_that_is_rejected_during_a_recording_is_left_and_counted() {
    const Sandbox box;
    if (!has_stand_in(box)) QSKIP("it takes an invariant TSC, and the right to mount");
    QFile::remove(box.file(Sandbox::session));
    const auto recorder = record_obedient(box, with_stand_in());
    tell(*recorder, {"work 10", "open 2"});
    box.write("clocks", "hpet acpi_pm \n");
    QTRY_COMPARE_WITH_TIMEOUT(box.info("clock"), "monotonic", patience_ms);
    tell(*recorder, {"await-recorder 0", "close 2", "flood 10"});
    QCOMPARE(finish(*recorder).status, 0);

    const Rows scopes = box.report("scopes");
    QCOMPARE(scopes.integer("work", "count"), 20);
    CHECK_BETWEEN(scopes.integer("work", "max_ns"), 299 * millisecond, box.info("duration_ns").toInteger());
    for (const char* name : {"scope", "span"}) QVERIFY(scopes.integer(name, "count") <= 0);
    const Rows losses = box.report("losses");
    QCOMPARE(losses.integer("rejected-clock", "count"), 1);
    QCOMPARE(losses.integer("calls-across-clocks", "count"), 4);
  }

  void a_poor_first_estimate_is_steered_out_without_a_step() {
    Timebase timebase(Clock::cycles, at(-3 * millisecond, 300), at(0));
    for (Nanos time_ns = 0; time_ns <= 20 * second; time_ns += 100 * millisecond) {
      const Ticks now = timebase.ticks_of(at(time_ns).raw_ticks);
      const Nanos before = timebase.line().ns_at(now);
      QVERIFY(!timebase.observe(at(time_ns)));
      QCOMPARE(timebase.steer().ns_at(now), before);
      CHECK_BETWEEN(before - time_ns, time_ns < 15 * second ? -5000 : -10, time_ns < 15 * second ? 5000 : 10);
    }
  }

  void a_jump_of_the_cycle_clock_is_taken_out() {
    for (const std::int64_t jump : {3 * 3600 * second, -900 * second / 3}) {
      Timebase timebase(Clock::cycles, at(-3 * millisecond), at(0));
      QVERIFY(timebase.observe(at(second, jump)));
      timebase.steer();
      QVERIFY(!timebase.observe(at(2 * second, jump)));
      CHECK_BETWEEN(timebase.line().ns_at(timebase.ticks_of(at(2 * second, jump).raw_ticks)),
                    2 * second - 5000, 2 * second + 5000);
    }
  }

  void a_call_that_is_open_across_a_jump_keeps_its_start_and_length() {
    for (const std::int64_t jump : {3 * 3600 * second, -900 * second / 3}) {
      Timebase timebase(Clock::cycles, at(-3 * millisecond), at(0));
      const std::uint64_t start = at(995 * millisecond).raw_ticks;
      const Ticks stated = timebase.past_ticks_of(start);
      QVERIFY(!timebase.observe(at(990 * millisecond)));
      QVERIFY(timebase.observe(at(second, jump)));
      QCOMPARE(timebase.past_ticks_of(start), stated);
      const Ticks end = timebase.past_ticks_of(at(second + millisecond, jump).raw_ticks);
      CHECK_BETWEEN(timebase.line().ns_in(end - stated), 6 * millisecond - 5000, 6 * millisecond + 5000);
    }
  }
};

QTEST_GUILESS_MAIN(TestTimebase)
#include "test_timebase.moc"
