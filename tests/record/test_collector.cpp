// The collector with sources and sinks that a test drives, and the ids that sources give to threads.
#include "record/collector.hpp"
#include "record/sources/polled_wait_source.hpp"
#include "record/store_thread.hpp"
#include "store/session_writer.hpp"
#include "store/streams/stacks.hpp"
#include "support/imports.hpp"

using namespace cs;
using namespace cs::record;
using namespace cs::test;

namespace {

// It counts its reads outside pauses, and hands each count over as a bookmark.
class Ticker final : public Source {
 public:
  explicit Ticker(SourceContext& context) : context_(context) {}
  void read(Nanos /*now_ns*/) override { reads_ += paused_ ? 0 : 1; }
  void flush(Nanos now_ns) override { context_.builder.add_bookmark({now_ns, std::to_string(reads_)}); }
  void set_paused(bool paused) override { paused_ = paused; }
  void finish(const std::optional<Exit>& /*exit*/) override { flush(context_.now_ns()); }

 private:
  SourceContext& context_;
  bool paused_ = false;
  int reads_ = 0;
};

struct InMemory final : store::BatchSink {
  void write(store::Batch batch) override { all.append(std::move(batch)); }
  void publish() override { published = true; }
  void finish() override { finished = true; }
  std::int64_t size_bytes() override { return all.weight().bytes; }

  store::Batch all;
  bool published = false;
  bool finished = false;
};

Sources no_sources() {
  const ClockPair earlier = read_clocks(Clock::monotonic);
  QTest::qSleep(1);
  return {
      std::make_unique<SourceContext>(Timebase(Clock::monotonic, earlier, read_clocks(Clock::monotonic)))};
}

}  // namespace

class TestCollector : public QObject {
  Q_OBJECT

 private Q_SLOTS:
  void any_source_reaches_any_sink_and_is_told_of_pauses() {
    Sources sources = no_sources();
    sources.list.push_back(std::make_unique<Ticker>(*sources.context));
    InMemory sink;
    Collector collector(std::move(sources), sink);
    QVERIFY(!sink.published);
    collector.start();
    QVERIFY(sink.published);
    collector.collect();
    collector.set_paused(true);  // It reads what came before the pause.
    collector.collect();
    collector.set_paused(false);
    collector.collect();
    collector.finish(std::nullopt, "stop");

    QVERIFY(sink.finished);
    QCOMPARE(sink.all.rows<Bookmark>().front().note, "1");
    QCOMPARE(sink.all.rows<Bookmark>().back().note, "3");
    QCOMPARE(sink.all.rows<Gap>().back().kind, Gap::Kind::pause);
  }

  void a_session_has_its_size_before_the_store_thread_has_written() {
    const Sandbox box;
    StoreThread sink(std::make_unique<store::SessionWriter>(box.path(), store::IfExists::fail));
    Collector collector(no_sources(), sink);
    collector.start();
    QVERIFY(sink.size_bytes() > 0);
  }

  void a_glance_that_was_held_up_does_not_backdate_a_wait() {
    const Sandbox box;
    const auto cat = box.start({"cat"});
    const auto wake_cat = [&] {
      cat->write("line\n");
      await_line(*cat, "line");
    };
    wake_cat();
    Sources sources = no_sources();
    SourceContext& context = *sources.context;
    context.processes.insert(static_cast<pid_t>(cat->processId()));
    Source& polled = *sources.list.emplace_back(std::make_unique<PolledWaitSource>(
        context, [](ThreadId) { return OpenWork(); }, Options(), "perf events are refused"));
    const auto watch = [&] {
      for (int glance = 0; glance < 50; ++glance, QTest::qSleep(1)) polled.glance(context.now_ns());
    };
    store::SessionWriter writer(box.path(), store::IfExists::fail);
    Collector collector(std::move(sources), writer);
    collector.start();

    watch();
    const Nanos held_up_ns = context.now_ns();
    QTest::qSleep(20);
    const Nanos woken_ns = context.now_ns();
    wake_cat();
    QTest::qSleep(20);
    polled.glance(held_up_ns);
    watch();
    const Nanos waiting_again_ns = context.now_ns() - 10 * millisecond;
    wake_cat();
    collector.finish(std::nullopt, "stop");

    store::Session session(box.path());
    const store::Session::Snapshot snapshot(session);
    const std::vector<Wait> waits = store::StackReader(session).waits({woken_ns, waiting_again_ns});
    QVERIFY(!waits.empty());
    for (const Wait& wait : waits)
      CHECK_BETWEEN(wait.during.from, woken_ns - glance_every_ns, waiting_again_ns);
  }

  void a_thread_keeps_its_id_until_every_source_can_have_seen_it_end() {
    store::SessionBuilder builder;
    ThreadTable threads(builder);
    const ThreadId first = threads.watch({7, 8}, "worker").id;
    threads.note_ring_gone({7, 8});
    for (int round = 0; round < 3; ++round) threads.end_round();
    QCOMPARE(threads.id_of({7, 8}, "after exec"), first);
    threads.note_exit({7, 8});
    threads.end_round();
    QCOMPARE(threads.id_of({7, 8}, "seen late"), first);
    threads.end_round();
    QVERIFY(threads.id_of({7, 8}, "another") != first);
  }

  void a_thread_that_only_the_probe_knows_takes_its_new_name_after_exec() {
    store::SessionBuilder builder;
    ThreadTable threads(builder);
    const ThreadId first = threads.id_of({7, 7}, "first");
    threads.note_ring_gone({7, 7});
    QCOMPARE(threads.id_of({7, 7}, "second"), first);
    QCOMPARE(builder.take_batch(0).rows<Thread>().back().name, "second");
    for (int round = 0; round < 3; ++round) threads.end_round();
    QCOMPARE(threads.id_of({7, 7}, "second"), first);
  }

  void each_thread_of_a_real_program_has_one_id() {
    const Sandbox box;
    box.record({"--", "sh", "-c", "known_scopes threads 10; known_scopes children 10"});
    const auto count = [&](const QString& sql) {
      return box.run({"sqlite3", Sandbox::session, sql}).out.toInt();
    };
    QCOMPARE(count("SELECT count(DISTINCT tid) FROM threads JOIN chunks ON thread = threads.id"), 6);
    if (!perf_works(Rights::ours)) QSKIP("this machine refuses perf events, so only the probe names threads");
    QCOMPARE(count("SELECT count(*) FROM threads"), count("SELECT count(DISTINCT tid) FROM threads"));
    QCOMPARE(count("SELECT count(DISTINCT thread) FROM chunks JOIN schedules USING (thread)"), 6);
  }
};

QTEST_GUILESS_MAIN(TestCollector)
#include "test_collector.moc"
