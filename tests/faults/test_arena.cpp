// An ArenaReader on a real program, with the test choosing when it reads.
#include "faults/obedient.hpp"
#include "kernel/proc_file.hpp"
#include "query/durations.hpp"
#include "record/arena/arena_reader.hpp"
#include "store/session_writer.hpp"
#include "store/streams/courses.hpp"

#include <csignal>

using namespace cs;
using namespace cs::record;
using namespace cs::test;

namespace {

Timebase start_clock() {
  const Clock clock = cyclescope::detail::choose_clock();
  const ClockPair earlier = read_clocks(clock);
  QTest::qSleep(5);
  return {clock, earlier, read_clocks(clock)};
}

struct Rig {
  explicit Rig(bool attached = false) {
    std::unique_ptr<SharedArena> arena;
    if (!attached) {
      arena = SharedArena::create();
      box.set_variable(layout::locator_variable,
                       QString::fromStdString(arena->locator_setting()).section('=', 1));
    }
    program = box.start({"known_obedient"});
    tell({"is-recorded 0"});
    const auto pid = static_cast<pid_t>(program->processId());
    if (attached) arena = SharedArena::attach(find_arena(pid).value(), pid);
    reader = std::make_unique<ArenaReader>(std::move(arena), context, events, counted);
  }

  void tell(const QStringList& orders) const { test::tell(*program, orders); }

  // Returns the program's exit status.
  int save() {
    const int status = finish(*program).status;
    reader->finish();
    store::SessionWriter writer(box.path(), store::IfExists::fail);
    writer.write(builder.take_last_batch(0));
    writer.finish();
    return status;
  }

  [[nodiscard]] qint64 scope(const char* name, const char* column) const {
    return box.report("scopes").integer(name, column);
  }
  [[nodiscard]] qint64 lost(const char* kind) const { return box.report("losses").integer(kind, "count"); }
  [[nodiscard]] QStringList kinds_of_loss() const {
    QStringList kinds = box.report("losses").texts("kind");
    kinds.removeAll("missed-samples");                   // These come of a busy machine.
    if (is_sanitized) kinds.removeAll("broken-stacks");  // LeakSanitizer's thread has no end to its stack.
    return kinds;
  }

  Sandbox box;
  SourceContext context{start_clock()};
  store::SessionBuilder& builder = context.builder;
  EventSorter events{builder};
  CountedCalls counted{builder, false};
  std::unique_ptr<QProcess> program;
  std::unique_ptr<ArenaReader> reader;
};

constexpr const char* fill_the_rings = "work 2200000";

QString scribble(std::size_t offset, std::size_t bytes, int fill) {
  return QString("scribble %1 %2 %3").arg(offset).arg(bytes).arg(fill);
}

}  // namespace

class TestArena : public QObject {
  Q_OBJECT

 private Q_SLOTS:
  void a_program_that_is_read_in_time_goes_on_using_the_same_few_blocks() {
    Rig rig;
    const auto resident_kb = [&] {
      const std::string status = kernel::read_file(fmt::format("/proc/{}/status", rig.program->processId()));
      return kernel::number_at(kernel::value_of(status, "RssShmem"), 0).value_or(0);
    };
    for (int round = 0; round < 25; ++round) {
      rig.tell({"work 100000"});
      rig.reader->drain();
    }
    CHECK_BETWEEN(resident_kb(), 1600, 12'000);
    QCOMPARE(rig.save(), 0);
    QCOMPARE(rig.scope("work", "count"), 2'500'000);
    QCOMPARE(rig.scope("work", "folded"), 0);
  }

  void a_flood_of_events_waits_in_the_ring_for_the_sorter() {
    Rig rig;
    rig.tell({"events 100000"});
    std::int64_t most_at_once = 0;
    std::int64_t all = 0;
    do {
      rig.reader->drain();
      rig.events.flush_until(rig.reader->unread_from_ns());
      const std::int64_t events = rig.builder.take_batch(0).events;
      most_at_once = std::max(most_at_once, events);
      all += events;
    } while (rig.reader->unread_from_ns() != end_of_time);
    QCOMPARE(all, 100'000);
    CHECK_BETWEEN(most_at_once, 1, 25'000);
    finish(*rig.program);
  }

  void a_record_from_a_newer_probe_is_skipped_and_counted() {
    Rig rig;
    rig.tell({"work 10", "open 1", "newer-record 0", "work 10", "newer-record 300", "close 1", "work 10"});
    QCOMPARE(rig.save(), 0);
    QCOMPARE(rig.scope("work", "count"), 30);
    QCOMPARE(rig.scope("scope", "count"), 1);
    QCOMPARE(rig.kinds_of_loss(), QStringList{"unknown-records"});
    QCOMPARE(rig.lost("unknown-records"), 2);
  }

  void a_pause_leaves_out_its_calls_and_counts_those_that_were_open_data() {
    QTest::addColumn<bool>("attached");
    QTest::newRow("launched") << false;
    QTest::newRow("attached") << true;
  }
  void a_pause_leaves_out_its_calls_and_counts_those_that_were_open() {
    QFETCH(bool, attached);
    Rig rig(attached);
    rig.tell({"work 1", "open 3"});
    rig.reader->pause();
    rig.reader->pause();
    rig.tell({"is-recorded 0", "work 10", "close 1", "open 1", "fork 1000"});
    rig.reader->drain();
    rig.reader->resume();
    rig.tell({"wait 0", "work 100", "close 3", "open 1", "close 1"});
    rig.reader->pause();
    QCOMPARE(rig.save(), 0);
    QCOMPARE(rig.scope("work", "count"), 1101);
    for (const char* name : {"scope", "span"}) {
      QCOMPARE(rig.scope(name, "count"), 1);
      QCOMPARE(rig.scope(name, "unfinished"), 0);
    }
    QCOMPARE(rig.kinds_of_loss(), QStringList{"paused-calls"});
    QCOMPARE(rig.lost("paused-calls"), 6);
    QCOMPARE(store::Session(rig.box.path()).threads().size(), 2U);
  }

  void pausing_busy_threads_again_and_again_spoils_nothing() {
    Rig rig;
    rig.tell({"busy 3"});
    for (int round = 0; round < 200; ++round) {
      QTest::qSleep(1);
      rig.reader->pause();
      rig.reader->resume();
    }
    rig.tell({"busy 0", "work 5"});
    QCOMPARE(rig.save(), 0);
    QCOMPARE(rig.lost("corrupt-memory"), -1);
    QCOMPARE(rig.scope("work", "count"), 5);
    QVERIFY(rig.scope("busy", "count") > 0);
    QCOMPARE(rig.scope("busy", "unfinished"), 0);
  }

  void a_call_that_ends_on_another_thread_is_marked_as_moved() {
    Rig rig;
    rig.tell({"open 2", "close 1", "close-elsewhere 1"});
    QCOMPARE(rig.save(), 0);
    store::Session session(rig.box.path());
    QStringList calls;
    session.for_each_call({}, [&](const Call& call) {
      calls << QString(call.moved ? "moved " : "") + (call.span ? "span" : "scope");
    });
    calls.sort();
    QCOMPARE(calls, (QStringList{"moved scope", "moved span", "scope", "span"}));
    QCOMPARE(rig.scope("scope", "unfinished") + rig.scope("span", "unfinished"), 0);
  }

  void stretches_reach_their_span_from_a_ring_that_is_read_after_its_end() {
    Rig rig;
    rig.tell({"open 1", "enter 1", "enter-elsewhere 2", "close 1"});
    rig.reader->drain();
    QCOMPARE(rig.save(), 0);
    store::Session session(rig.box.path());
    std::vector<ThreadId> threads;
    store::CourseReader(session).for_each_ending_in({}, [&](const Course& course) {
      for (const Stretch& stretch : course.stretches) threads.push_back(stretch.thread);
    });
    QVERIFY((threads == std::vector{ThreadId{0}, ThreadId{1}, ThreadId{1}}));
  }

  void a_span_that_lacks_stretches_is_not_taken_to_have_been_queued() {
    Rig rig;
    rig.tell({"open 1", "enter 5000", "close 1"});
    rig.reader->drain();
    rig.tell({"open 1", "enter 1", fill_the_rings, "enter 3"});
    rig.reader->drain();
    rig.tell({"close 1", "open 1", "enter 1", "close 1"});
    QCOMPARE(rig.save(), 0);
    QCOMPARE(rig.lost("stretches"), 2);
    int lacking = 0;
    for (const QJsonObject& span : rig.box.report("worst", {"--name", "span"})) {
      lacking += span["span_queued_ns"].isNull() ? 1 : 0;
      QCOMPARE(span["why_unknown"].toString().contains("stretches"), span["span_queued_ns"].isNull());
    }
    QCOMPARE(lacking, 2);
  }

  void the_watcher_is_told_of_an_open_stretch_and_of_what_is_typical() {
    Rig rig;
    rig.tell({"open 1", "enter 1", "close 1", "open 1", "keep-entered 0"});
    rig.reader->drain();
    const OpenWork work = rig.reader->drain_thread(ThreadId{0}).value_or(OpenWork());
    QCOMPARE(work.stretches.size(), 1U);
    QVERIFY(work.stretches.front().typical_ns >= 900);
    rig.tell({"close 1"});
    rig.reader->drain();
    QVERIFY(rig.reader->drain_thread(ThreadId{0}).value_or(work).stretches.empty());
    finish(*rig.program);
  }

  void folds_follow_each_other_without_overlapping() {
    Rig rig;
    for (int round = 0; round < 3; ++round) {
      rig.tell({fill_the_rings});
      rig.reader->drain();
    }
    QCOMPARE(rig.save(), 0);
    const std::vector<Fold> folds = store::Session(rig.box.path()).folds({});
    QCOMPARE(folds.size(), 3U);
    for (std::size_t i = 0; i < folds.size(); ++i) {
      QVERIFY(!folds[i].during.empty());
      if (i > 0) QCOMPARE(folds[i].during.from, folds[i - 1].during.to);
    }
    QCOMPARE(rig.scope("work", "count"), 6'600'000);
  }

  void a_range_widens_until_no_fold_straddles_an_edge() {
    const Sandbox box;
    store::SessionBuilder builder;
    const NameId name = builder.name(NameKind::scope, "work");
    for (const Nanos from : {100, 200, 300, 400, 500, 650}) builder.add_fold({name, {from, from + 150}, 1});
    store::SessionWriter writer(box.path(), store::IfExists::fail);
    writer.write(builder.take_last_batch(1000));
    writer.finish();
    store::Session session(box.path());
    QVERIFY((query::widen(session, {360, 370}) == TimeRange{100, 650}));
    QVERIFY((query::widen(session, {10, 100}) == TimeRange{10, 100}));
  }

  void a_folded_span_is_taken_to_be_the_newest_and_the_guess_is_counted() {
    Rig rig;
    rig.tell({"open 1", "work 1", "open 1", fill_the_rings, "close 1"});
    QCOMPARE(rig.save(), 0);
    QCOMPARE(rig.lost("untracked-calls"), 1);
    const qint64 between = rig.box.report("calls", {"--limit", "1"}).front()["start_ns"].toInteger();
    const std::vector<OpenCalls> open = store::Session(rig.box.path()).open_calls();
    QCOMPARE(open.size(), 2U);
    for (const OpenCalls& calls : open) QVERIFY(calls.count == 1 && calls.start_ns <= between);
  }

  void a_repair_leaves_the_programs_robust_mutexes_working() {
    Rig rig;
    rig.tell({"hold-mutex 0", scribble(offsetof(layout::Header, magic), 8, 0)});
    rig.reader->drain();
    rig.tell({"threads 1", "inherit-mutex 0"});
    QCOMPARE(rig.save(), 0);
    QCOMPARE(rig.lost("corrupt-memory"), 1);
    QCOMPARE(rig.scope("work", "count"), 4);
  }

  void garbage_is_reported_and_recording_goes_on_data() {
    QTest::addColumn<QString>("order");
    using layout::Arena;
    for (const int fill : {0, 0x01, 0xFF, 1000, 1001}) {
      QTest::addRow("everything, %d", fill) << scribble(0, sizeof(Arena), fill);
      QTest::addRow("header, %d", fill) << scribble(0, sizeof(layout::Header), fill);
      QTest::addRow("rings, %d", fill) << scribble(offsetof(Arena, pool), sizeof(Arena::pool), fill);
      QTest::addRow("slots, %d", fill) << scribble(offsetof(Arena, slots), sizeof(Arena::slots), fill);
    }
  }
  void garbage_is_reported_and_recording_goes_on() {
    QFETCH(QString, order);
    Rig rig;
    rig.tell({"work 1000", "open 1", "close 1"});
    rig.reader->drain();
    rig.tell({"open 1", order, "close 1"});
    rig.reader->drain();
    rig.tell({"work 100", "threads 10"});
    QCOMPARE(rig.save(), 0);
    QCOMPARE(rig.lost("corrupt-memory"), 1);
    QCOMPARE(rig.scope("work", "count"), 1130);
    QCOMPARE(rig.scope("work", "folded"), 0);
  }
};

QTEST_GUILESS_MAIN(TestArena)
#include "test_arena.moc"
