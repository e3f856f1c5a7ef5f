#include "record/timebase.hpp"
#include "support/sandbox.hpp"

using namespace cs;
using namespace cs::record;

class TestTimebase : public QObject {
  Q_OBJECT

  // A 3 GHz clock.
  static ClockPair at(Nanos time_ns, std::int64_t jump = 0) {
    return {static_cast<std::uint64_t>(1'000'000'000'000 + 3 * time_ns + jump), 77 * second + time_ns};
  }

 private Q_SLOTS:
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
