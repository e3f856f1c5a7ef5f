// Which waits are idle, and so where turns begin and end, and who held a lock during a wait.
#include "record/watch/holding.hpp"
#include "record/watch/turn_cutter.hpp"

#include <QTest>

using namespace cs;
using namespace cs::record;

namespace {

using Idle = WaitSite::Idle;

constexpr WaitSite epoll{1, WaitKind::poll, Idle::always};
constexpr WaitSite mutex{2, WaitKind::mutex, Idle::never};
constexpr WaitSite queue{3, WaitKind::condition, Idle::if_usual};
constexpr WaitSite nap{4, WaitKind::sleep, Idle::if_usual};
constexpr WaitSite reply{5, WaitKind::socket, Idle::if_usual};

using Lengths = std::vector<Nanos>;

// A thread that works for 1 ms after each wait. Times are in milliseconds.
class ScriptedThread final : private TurnCutter::Output {
 public:
  void wait(const WaitSite& site, Nanos length_ms) {
    SeenWait seen;
    seen.site = site;
    seen.wait.during = pass(length_ms);
    cutter_.add(std::move(seen));
  }
  void wait_unseen() { cutter_.add_unseen(pass(1)); }
  void stay_idle() { cutter_.end_turn_at(now_ns_); }
  void repeat(int times, const WaitSite& site, Nanos length_ms) {
    for (; times > 0; --times) wait(site, length_ms);
  }

  // The turns that are longer than the plain ones, and the waits that were not idle.
  std::pair<Lengths, Lengths> finish() {
    cutter_.interrupt();
    return {long_turns_, busy_waits_};
  }
  int turns = 0;

 private:
  TimeRange pass(Nanos length_ms) {
    const TimeRange during{now_ns_, now_ns_ + length_ms * millisecond};
    now_ns_ = during.to + millisecond;
    return during;
  }
  void add_turn(TimeRange during) override {
    ++turns;
    if (during.length() != millisecond) long_turns_.push_back(during.length() / millisecond);
  }
  void add_wait(UnnamedWait ended) override {
    if (!ended.wait.idle) busy_waits_.push_back(ended.wait.during.length() / millisecond);
  }

  TurnCutter cutter_{*this};
  Nanos now_ns_ = 0;
  Lengths long_turns_;
  Lengths busy_waits_;
};

}  // namespace

class TestTurnCutter : public QObject {
  Q_OBJECT

 private Q_SLOTS:
  void a_mutex_belongs_to_the_turn_however_often_it_is_waited_for() {
    ScriptedThread thread;
    thread.wait(epoll, 500);
    thread.repeat(20, mutex, 2);
    thread.wait(epoll, 500);
    QVERIFY(thread.finish() == std::pair(Lengths{61}, Lengths(20, 2)));
  }

  void a_rare_sleep_belongs_to_the_turn() {
    ScriptedThread thread;
    thread.repeat(20, queue, 3);
    thread.wait(nap, 50);
    thread.repeat(20, queue, 3);
    QVERIFY(thread.finish() == std::pair(Lengths{52}, Lengths{50}));
    QCOMPARE(thread.turns, 39);
  }

  void a_loops_own_sleep_is_idle_even_when_it_is_long() {
    ScriptedThread thread;
    thread.repeat(20, nap, 3);
    thread.wait(nap, 5000);
    thread.repeat(20, nap, 3);
    QVERIFY(thread.finish() == std::pair(Lengths(), Lengths()));
  }

  void an_answer_that_every_turn_waits_for_belongs_to_the_turn() {
    ScriptedThread thread;
    for (int round = 0; round < 10; ++round) {
      thread.wait(queue, 3);
      thread.wait(reply, 7);
    }
    thread.wait(queue, 3);
    QVERIFY(thread.finish() == std::pair(Lengths(10, 9), Lengths(10, 7)));
  }

  void a_socket_is_idle_for_a_thread_that_waits_nowhere_else() {
    ScriptedThread thread;
    thread.repeat(10, reply, 7);
    QVERIFY(thread.finish() == std::pair(Lengths(), Lengths()));
    QCOMPARE(thread.turns, 9);
  }

  void a_wait_that_was_not_looked_at_ends_the_turn() {
    ScriptedThread thread;
    thread.wait(epoll, 3);
    thread.wait_unseen();
    thread.wait(epoll, 3);
    QVERIFY(thread.finish() == std::pair(Lengths(), Lengths()));
    QCOMPARE(thread.turns, 2);
  }

  void a_thread_that_moves_to_another_loop_gets_a_new_idle_place() {
    ScriptedThread thread;
    thread.repeat(500, queue, 3);
    thread.repeat(50, nap, 100);
    QVERIFY(thread.finish() == std::pair(Lengths(), Lengths()));
  }

  void a_turn_comes_out_once_while_the_wait_after_it_goes_on() {
    ScriptedThread thread;
    thread.wait(epoll, 3);
    thread.wait(nap, 50);
    thread.stay_idle();
    thread.stay_idle();
    QCOMPARE(thread.turns, 1);
    thread.repeat(2, epoll, 3);
    QVERIFY(thread.finish() == std::pair(Lengths{52}, Lengths{50}));
    QCOMPARE(thread.turns, 2);
  }

  void a_holder_is_named_only_for_as_long_as_it_is_known_to_hold() {
    constexpr ThreadId holder{7};
    Holding holding;
    holding.note(holder, 0, 1, 3);
    QVERIFY(!holding.of({0, 20}));
    holding.note_blocked(holder, {2, 19});
    QVERIFY(!holding.of({0, 20}));
    holding.note_blocked(holder, {0, 12});
    QVERIFY(holding.of({0, 20}).value().during == (TimeRange{0, 14}));
    QVERIFY(holding.of({0, 13}).value().during == (TimeRange{0, 13}));
    QVERIFY(!holding.of({0, 40}));
  }

  void starting_up_and_shutting_down_are_not_turns() {
    ScriptedThread thread;
    thread.wait(mutex, 9);
    thread.repeat(2, epoll, 3);
    thread.wait(mutex, 8);
    QVERIFY(thread.finish() == std::pair(Lengths(), Lengths{9, 8}));
    QCOMPARE(thread.turns, 1);
  }
};

QTEST_GUILESS_MAIN(TestTurnCutter)
#include "test_turn_cutter.moc"
