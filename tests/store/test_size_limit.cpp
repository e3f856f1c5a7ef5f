// record --max-size: the flight recorder.
#include "faults/obedient.hpp"
#include "query/tables.hpp"
#include "store/size_limit.hpp"
#include "support/imports.hpp"
#include "support/made_session.hpp"
#include "support/property.hpp"
#include "support/scripted_session.hpp"

#include <random>
#include <thread>

using namespace cs;
using namespace cs::test;
using namespace std::chrono_literals;
using store::Session;

namespace {

constexpr std::int64_t limit_bytes = store::smallest_size_limit;
constexpr std::int64_t surely_used_bytes = limit_bytes / 4;

// Notes the most that a session and its WAL take together.
class SizeWatch {
 public:
  explicit SizeWatch(const std::filesystem::path& path)
      : thread_([this, path](const std::stop_token& stop) {
          for (; !stop.stop_requested(); std::this_thread::sleep_for(500us)) {
            // The main file comes first: it only grows, so the sum was true at some moment.
            qint64 bytes = 0;
            for (const char* suffix : {"", "-wal", "-shm"}) bytes += size_of(path.string() + suffix);
            most_bytes = std::max(most_bytes.load(), bytes);
          }
        }) {}

  std::atomic<qint64> most_bytes = 0;

 private:
  static qint64 size_of(const std::filesystem::path& path) { return QFileInfo(path.c_str()).size(); }

  std::jthread thread_;
};

std::int64_t loss_in(Session& session, const char* kind) {
  for (const Loss& loss : session.losses()) {
    if (loss.kind == kind) return loss.count;
  }
  return 0;
}

// A recording that is given calls at a pace that the limit has room for.
struct Flight {
  Flight() {
    tell(*recorder, {"work 1"});
    box.await_session();
  }

  template <typename Done>
  [[nodiscard]] bool work_until(Done done) {
    const QDeadlineTimer deadline(120s);
    for (; !done() && !deadline.hasExpired(); std::this_thread::sleep_for(10ms)) {
      tell(*recorder, {"jitter 5000", "event 1"});
      calls += 5000;
      ++events;
    }
    return done();
  }

  qint64 loss(const char* kind) const {
    Session session(box.path());
    return loss_in(session, kind);
  }

  // Each is either still there, or counted as lost.
  void check_that_all_is_accounted_for() const {
    const Rows scopes = box.report("scopes");
    QCOMPARE(scopes.integer("jitter", "count"), calls);
    QCOMPARE(box.report("event-types").integer("event", "count"), events);
    QCOMPARE(box.info("events").toInteger(), events);
    QCOMPARE(box.report("events").size() + loss("thinned-events"), events);
    QCOMPARE(Session(box.path()).calls_near({}) + loss("thinned-calls") + loss("folded-calls"),
             box.info("calls").toInteger());
    CHECK_BETWEEN(size.most_bytes.load(), surely_used_bytes, limit_bytes);
  }

  Sandbox box;
  SizeWatch size{box.path()};
  std::unique_ptr<QProcess> recorder =
      box.start(Sandbox::record_command({"--max-size", "2M", "--", "known_obedient"}));
  qint64 calls = 0;
  qint64 events = 0;
};

// What each tenth of a second of a scripted recording has.
struct Pace {
  int calls = 0;
  int events = 0;
  int counters = 0;
};

// A recording with a made-up clock, so that its batches are the same on any machine.
class ScriptedFlight {
 public:
  ScriptedFlight(const std::filesystem::path& path, std::int64_t bytes)
      : writer_(path, store::IfExists::fail) {
    writer_.limit_size(bytes);
    writer_.publish();
  }

  void write_batch(const Pace& pace) {
    store::SessionBuilder& builder = script_.builder;
    const Nanos end_ns = script_.now_ns + 100 * millisecond;
    store::CallTrack& track = builder.track(script_.thread);
    const NameId scope = builder.name(NameKind::scope, "work");
    for (int call = 0; call < pace.calls; ++call, ++calls) {
      const Nanos start_ns = script_.now_ns + call * (100 * millisecond / pace.calls);
      track.begin(scope, start_ns);
      track.end(start_ns + static_cast<Nanos>(random_() % 256));
    }
    const NameId type = builder.name(NameKind::event_type, "note");
    for (int event = 0; event < pace.events; ++event, ++events) {
      builder.add_event(script_.now_ns + event * (100 * millisecond / pace.events), type, script_.thread,
                        std::string(80, 'e'));
    }
    while (std::ssize(builder.counters()) < pace.counters) builder.add_counter({.name = "count"});
    for (const Counter& counter : builder.counters())
      builder.add_sample({counter.id, end_ns - 1, 100 * millisecond, random_() % 1000});
    writer_.write(builder.take_batch(script_.now_ns = end_ns));
  }

  void finish() {
    writer_.write(script_.builder.take_last_batch(script_.now_ns));
    writer_.finish();
  }

  std::int64_t calls = 0;
  std::int64_t events = 0;

 private:
  Script script_;
  store::SessionWriter writer_;
  std::minstd_rand random_{1};
};

std::int64_t data_bytes_of(Session& session) {
  return session.read([](store::Database& database) {
    return database.size_bytes() -
           database.integer("PRAGMA freelist_count") * database.integer("PRAGMA page_size");
  });
}

// Without the columns about single calls, which thinning may leave unknown.
std::vector<Row> figures_of(Session& session, const char* table, TimeRange range) {
  std::vector<Row> rows = query::answer(session, table, {.range = range, .limit = 8}).rows;
  for (Row& row : rows) row.resize(std::string_view(table) == "worst" ? 4 : row.size());
  return rows;
}

}  // namespace

Q_DECLARE_METATYPE(Pace)

class TestSizeLimit : public QObject {
  Q_OBJECT

 private Q_SLOTS:
  void the_oldest_detail_goes_and_the_worst_calls_stay_while_a_dashboard_reads() {
    Flight flight;
    const Sandbox& box = flight.box;
    QString reader_error;
    std::jthread reader([&](const std::stop_token& stop) {
      reader_error = error_of([&] {
        for (Session session(box.path()); !stop.stop_requested(); std::this_thread::sleep_for(100ms))
          query::answer(session, "scopes",
                        {.range = {std::max<Nanos>(session.progress().end_ns - second, 0), end_of_time}});
      });
    });
    tell(*flight.recorder, {"flood 100"});
    QTRY_COMPARE_WITH_TIMEOUT(box.report("scopes").integer("around", "count"), 1, patience_ms);
    QVERIFY(flight.work_until([&] { return flight.loss("thinned-calls") > limit_bytes / 2; }));
    QCOMPARE(finish(*flight.recorder).status, 0);
    reader = {};
    QCOMPARE(reader_error, "");
    flight.check_that_all_is_accounted_for();

    const QJsonObject worst = box.report("worst", {"--name", "around"}).front();
    QVERIFY(worst["duration_ns"].toInteger() >= 299 * millisecond);
    QCOMPARE(worst["where"], "work");
    if (perf_works(Rights::ours) && !worst["why_unknown"].toString().contains("not recorded"))
      QCOMPARE(worst["cause"], "blocked");
    CHECK_BETWEEN(box.report("calls", {"--name", "work"}).size(), 100, 101);

    Session session(box.path());
    const TimeRange gone = session.thinned().front().during;
    QCOMPARE(gone.from, 0);
    QVERIFY(gone.to > worst["start_ns"].toInteger() + worst["duration_ns"].toInteger());
    QVERIFY(session.calls_near({gone.to, end_of_time}) > 10'000);
    const Result early = box.run({"cyclescope", "report", Sandbox::session, "--from", "0.2", "--to", "0.21"});
    CHECK_CONTAINS(early.err, "the range was widened to run from 0.");
    CHECK_CONTAINS(early.err, "thinned-calls");
  }

  void a_reader_that_holds_on_costs_detail_which_is_counted() {
    Flight flight;
    Nanos held_from_ns = 0;
    {
      Session session(flight.box.path());
      const Session::Snapshot held(session);
      held_from_ns = session.progress().end_ns;
      QVERIFY(flight.work_until([&] { return flight.calls > limit_bytes / 2; }));
    }
    QVERIFY(flight.work_until([&] { return flight.loss("thinned-calls") > 0; }));
    QCOMPARE(finish(*flight.recorder).status, 0);
    flight.check_that_all_is_accounted_for();
    QVERIFY(!Session(flight.box.path()).has_detail({held_from_ns, end_of_time}));
  }

  void a_reader_that_holds_on_to_the_end_costs_no_totals() {
    Flight flight;
    Session session(flight.box.path());
    const Session::Snapshot held(session);
    QVERIFY(flight.work_until([&] { return flight.calls > limit_bytes / 3; }));
    QCOMPARE(finish(*flight.recorder).status, 0);
    QVERIFY(flight.loss("thinned-calls") > 0);
    flight.check_that_all_is_accounted_for();
  }

  void a_full_session_has_data_for_three_quarters_of_the_limit_data() {
    QTest::addColumn<qint64>("bytes");
    QTest::addColumn<Pace>("pace");
    QTest::addColumn<int>("batches");
    QTest::addColumn<int>("least_percent");
    QTest::addColumn<bool>("is_held_at_the_end");
    QTest::newRow("calls") << qint64{limit_bytes} << Pace{8000, 5, 8} << 220 << 75 << false;
    QTest::newRow("counters") << qint64{limit_bytes} << Pace{0, 0, 30} << 1400 << 75 << false;
    QTest::newRow("events") << qint64{8'000'000} << Pace{0, 4000, 8} << 30 << 75 << false;
    QTest::newRow("held at the end") << qint64{limit_bytes} << Pace{8000, 5, 8} << 160 << 75 << true;
    // Detail goes a bucket at a time, and these take a fifth of the limit, which is more than the WAL has.
    QTest::newRow("a flood of calls") << qint64{limit_bytes} << Pace{120'000, 0, 8} << 14 << 55 << false;
    QTest::newRow("a flood of events") << qint64{limit_bytes} << Pace{0, 2500, 8} << 14 << 55 << false;
  }
  void a_full_session_has_data_for_three_quarters_of_the_limit() {
    QFETCH(const qint64, bytes);
    QFETCH(const Pace, pace);
    QFETCH(const int, batches);
    QFETCH(const int, least_percent);
    QFETCH(const bool, is_held_at_the_end);
    const Sandbox box;
    const SizeWatch size(box.path());
    ScriptedFlight flight(box.path(), bytes);
    Session session(box.path());
    std::int64_t least_bytes = bytes;
    for (int batch = 0; batch < batches; ++batch) {
      flight.write_batch(pace);
      const Session::Snapshot snapshot(session);
      if (!session.thinned().empty()) least_bytes = std::min(least_bytes, data_bytes_of(session));
    }
    QVERIFY(!session.thinned().empty());
    {
      std::optional<Session::Snapshot> hold;
      if (is_held_at_the_end) hold.emplace(session);
      for (int batch = 0; hold && batch < 30; ++batch) flight.write_batch(pace);
      flight.finish();
    }

    const Session::Snapshot snapshot(session);
    const std::int64_t percent = bytes / 100;
    CHECK_BETWEEN(std::min(least_bytes, data_bytes_of(session)), least_percent * percent, bytes);
    CHECK_BETWEEN(size.most_bytes.load(), 75 * percent, bytes);
    QVERIFY(session.progress().state == store::SessionState::finished);
    QCOMPARE(session.calls_near({}) + loss_in(session, "thinned-calls"), flight.calls);
    QCOMPARE(std::ssize(query::answer(session, "events").rows) + loss_in(session, "thinned-events"),
             flight.events);
    const Nanos end_ns = session.progress().end_ns;
    QCOMPARE(session.has_detail({end_ns - 200 * millisecond, end_ns}), !is_held_at_the_end);
  }

  void old_summaries_grow_coarser_and_widened_ranges_stay_exact_data() {
    QTest::addColumn<Nanos>("longest_pause_ns");
    QTest::addColumn<int>("steps");
    QTest::addColumn<bool>("held");
    QTest::newRow("minutes") << 20 * millisecond << 100'000 << false;
    QTest::newRow("an hour") << 2 * second << 40'000 << false;
    QTest::newRow("held by a reader") << 20 * millisecond << 130'000 << true;
  }
  void old_summaries_grow_coarser_and_widened_ranges_stay_exact() {
    QFETCH(Nanos, longest_pause_ns);
    QFETCH(int, steps);
    QFETCH(bool, held);
    const Sandbox box;
    MadeSession::Recipe recipe{.steps = steps, .longest_pause_ns = longest_pause_ns};
    const Nanos end_ns = make_session(box.path("whole"), recipe).end_ns;
    recipe.max_size_bytes = limit_bytes;
    std::optional<Session> reader;
    std::optional<Session::Snapshot> hold;
    recipe.after_batch = [&](int step) {
      if (held && step == steps / 4 * 3) hold.emplace(reader.emplace(box.path()));
      if (step == steps / 10 * 9) hold.reset();
    };
    {
      const SizeWatch size(box.path());
      make_session(box.path(), recipe);
      CHECK_BETWEEN(size.most_bytes.load(), surely_used_bytes, limit_bytes);
    }

    Session whole(box.path("whole"));
    Session thinned(box.path());
    const auto width_at = [&](Nanos time_ns) {
      return query::widen(thinned, {time_ns, time_ns + 1}).length();
    };
    QCOMPARE(width_at(end_ns), 1);
    const Nanos widest_ns = end_ns / 3;
    CHECK_BETWEEN(width_at(0), store::width_of(1), widest_ns);
    std::mt19937_64 random(1);
    for (int round = 0; round < 40; ++round) {
      const auto from_ns = static_cast<Nanos>(random() % static_cast<std::uint64_t>(end_ns));
      const TimeRange asked = round == 0 ? TimeRange() : TimeRange{from_ns, from_ns + (end_ns >> round % 16)};
      for (const char* table : {"scopes", "counters", "event-types", "worst"}) {
        QVERIFY2(figures_of(thinned, table, asked) == figures_of(whole, table, query::widen(thinned, asked)),
                 qPrintable(QString("%1 from %2 to %3").arg(table).arg(asked.from).arg(asked.to)));
      }
    }
  }

  void a_limit_that_cannot_hold_the_names_stops_the_recording_and_says_so() {
    const Sandbox box;
    const Result result =
        box.run(Sandbox::record_command({"--max-size", "2M", "--", "known_awkward", "names", "100000"}));
    CHECK_CONTAINS(result.err, "--max-size is too small");
    QCOMPARE(result.status, 125);
    CHECK_BETWEEN(std::filesystem::file_size(box.path()), 1, limit_bytes);
    QCOMPARE(box.info("ended_cleanly"), "no");
  }
};

QTEST_GUILESS_MAIN(TestSizeLimit)
#include "test_size_limit.moc"
