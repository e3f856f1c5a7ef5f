// Turns in the store, the queries and the command line, on sessions whose every turn is known.
#include "query/call_lanes.hpp"
#include "query/call_search.hpp"
#include "query/outline.hpp"
#include "query/stack_excess.hpp"
#include "store/streams/turns.hpp"
#include "store/thinning.hpp"
#include "support/imports.hpp"
#include "support/server_session.hpp"

#include <QJsonDocument>

#include <random>

using namespace cs;
using namespace cs::test;
using store::Measure;
using store::Series;
using store::Session;

class TestTurns : public QObject {
  Q_OBJECT

  static Result run(const Sandbox& box, const QStringList& arguments) {
    return box.run(QStringList{"cyclescope"} + arguments);
  }
  static Result check(const Sandbox& box, const QString& budget) {
    return run(box, {"check", Sandbox::session, "--budget", budget});
  }

  static void add_a_scope(Server& server) {
    store::CallTrack& track = server.builder.track(server.threads[1].thread);
    for (Nanos time_ns = 0; time_ns < second; time_ns += 4 * millisecond) {
      track.begin(server.builder.name(NameKind::scope, "step"), time_ns);
      track.end(time_ns + 10 * microsecond);
    }
  }

  // Each thread's turns are held back for a time of its own, up to 3 s.
  static std::vector<Turn> write_late_turns(const std::filesystem::path& path) {
    constexpr Nanos batch_ns = 100 * millisecond;
    std::mt19937 random(3);
    store::SessionBuilder builder;
    std::multimap<Nanos, Turn> by_arrival;
    for (std::int64_t tid = 0; tid < 6; ++tid) {
      Turn turn{builder.name(NameKind::turn, turn_text("w", tid)),
                builder.name(NameKind::pool, pool_text(tid % 2 == 0 ? "even" : "odd")),
                builder.add_thread(1, tid, "w")};
      while (turn.end_ns() < 5 * second) {
        turn.start_ns = turn.end_ns() + static_cast<Nanos>(random() % 5'000'000);
        turn.duration_ns = static_cast<Nanos>(random() % (random() % 400 == 0 ? 1'500'000'000 : 300'000));
        by_arrival.emplace(turn.end_ns() + tid * 600 * millisecond, turn);
      }
    }
    store::SessionWriter writer(path, store::IfExists::replace);
    std::vector<Turn> all;
    for (Nanos now_ns = batch_ns; const auto& [arrival_ns, turn] : by_arrival) {
      for (; now_ns < arrival_ns; now_ns += batch_ns) writer.write(builder.take_batch(now_ns));
      builder.add_turn(all.emplace_back(turn));
    }
    writer.write(builder.take_last_batch(by_arrival.rbegin()->first));
    writer.finish();
    return all;
  }

  static QString lanes_of(const query::CallLanes& lanes) {
    QStringList names;
    for (const query::ThreadLane& lane : lanes.lanes) names.append(QString::fromStdString(lane.thread.name));
    return names.join(' ');
  }

 private Q_SLOTS:
  void turns_that_come_late_give_the_same_answers_as_brute_force() {
    const Sandbox box;
    const std::vector<Turn> all = write_late_turns(box.path());
    Session session(box.path());
    const Session::Snapshot snapshot(session);
    QCOMPARE(session.progress().calls, 0);
    std::mt19937 random(5);
    for (int round = 0; round < 40; ++round) {
      const Nanos from_ns = static_cast<Nanos>(random() % 4000) * millisecond;
      const TimeRange range{from_ns, from_ns + 1 + static_cast<Nanos>(random() % 2'000'000'000)};
      const Turn& example = all[random() % all.size()];
      const Measure measure = round % 2 == 0 ? Measure::turns : Measure::pools;
      const NameId name = round % 2 == 0 ? example.name : example.pool;
      std::vector<Outlier> ended;
      std::vector<Turn> overlapping;
      for (const Turn& turn : all) {
        if ((turn.name == name || turn.pool == name) && range.contains(turn.end_ns()))
          ended.push_back({turn.duration_ns, turn.end_ns(), turn.thread});
        if (turn.thread == example.thread && turn.end_ns() >= range.from && turn.start_ns < range.to)
          overlapping.push_back(turn);
      }
      QCOMPARE(query::durations_in(session, Series::of(measure, name), range).count, std::ssize(ended));
      QCOMPARE(query::pick_calls(session, Series::of(measure, name), range, {}, {all.size()}).size(),
               ended.size());
      std::ranges::sort(ended, slower);
      ended.resize(std::min<std::size_t>(ended.size(), 30));
      std::vector<Outlier> worst;
      for (const query::WorstCall& call : query::worst_calls(session, measure, name, range, 30)) {
        worst.push_back(call.outlier);
        QCOMPARE(query::find_call(session, call).value().call.start_ns, call.start_ns());
      }
      QVERIFY(worst == ended);
      std::vector<Turn> read;
      store::for_each_turn_overlapping(session, range, {.thread = example.thread},
                                       [&](const Turn& turn) { read.push_back(turn); });
      QVERIFY(read == overlapping);
    }
  }

  void one_stray_sample_does_not_move_the_blame_to_the_caller() {
    const StackRef compute = Server::stack_of({{"serve", 1}, {"compute", 2}});
    const StackRef other = Server::stack_of({{"serve", 1}, {"other", 3}});
    const auto place_among = [&](Nanos rounds) {
      query::SampledTime sampled;
      for (Nanos round = 0; round < rounds; ++round) {
        for (const StackRef& stack : {compute, compute, other}) sampled.add(stack, 250);
      }
      return query::find_excess(sampled, {}, rounds * 1100, 625);
    };
    QVERIFY(place_among(1).too_close && !place_among(1).stack);
    QCOMPARE(place_among(10).stack->text(), "serve");
  }

  void a_turn_takes_a_few_bytes_even_among_hundreds_of_threads() {
    store::TurnWriter writer;
    constexpr std::int64_t turns = 20'000;
    for (std::int64_t index = 0; index < turns; ++index) {
      const auto id = static_cast<std::uint32_t>(index % 500);
      writer.add({NameId{id + 1}, NameId{0}, ThreadId{id}, index * 5 * microsecond, 40 * microsecond});
    }
    const std::map<store::Bucket, store::TurnRow> rows = writer.take_rows();
    QCOMPARE(rows.size(), 1U);
    CHECK_BETWEEN(rows.begin()->second.data.size(), turns, 8 * turns);
  }

  void a_late_turn_appears_in_a_column_that_was_drawn_before() {
    const Sandbox box;
    Server server;
    store::SessionWriter writer(box.path(), store::IfExists::replace);
    writer.publish();
    writer.write(server.take_batch(8 * second));
    Session session(box.path());
    query::Timelines timelines(session);
    const auto count = [&] {
      const Session::Snapshot snapshot(session);
      std::int64_t turns = 0;
      for (const query::DurationPoint& point :
           timelines.durations(Series::of(Measure::turns, server.threads[3].name), {{0, 8 * second}}).points)
        turns += point.count;
      return turns;
    };
    QCOMPARE(count(), 1);
    server.add_turn(3, {3 * second, 3 * second + millisecond});
    writer.write(server.take_batch(8 * second + 1));
    QCOMPARE(count(), 2);
  }

  void the_tables_have_a_row_for_each_thread_and_each_pool() {
    const Sandbox box;
    Server().save(box.path());
    QCOMPARE(columns_of(box.report("turns"), "name count max_ns thread"),
             "turn: server (100)|1|300000000|100; turn: worker-2 (102)|990|41000000|102; "
             "turn: worker-1 (101)|1000|100000|101; turn: flusher (103)|1|50000000|103");
    QCOMPARE(box.report("turns").front().keys(), box.report("stalls").front().keys());
    QCOMPARE(columns_of(box.report("turns", {"--thread", "101", "--from", "3"}), "count"), "250");
    QCOMPARE(columns_of(box.report("turns", {"--name", "turn: worker-? (*)"}), "thread"), "102; 101");
    QCOMPARE(
        columns_of(box.report("pools", {"--name", "turn: worker-* (*)"}), "count total_ns threads thread"),
        "1990|239900000|2|-");
    QCOMPARE(columns_of(box.report("histogram", {"--name", "turn: worker-2 (102)"}), "count"), "989; 1");
    QCOMPARE(columns_of(box.report("histogram", {"--name", "turn: worker-* (*)"}), "count"), "1989; 1");
    CHECK_REFUSED(
        run(box, {"report", Sandbox::session, "--table", "turns", "--name", "turn: worker-2 (103)"}),
        "no turn named");
    CHECK_CONTAINS(run(box, {"report", Sandbox::session}).err, "--table turns");
  }

  void a_session_says_why_it_has_no_turns_and_when_every_wait_ends_one() {
    const Sandbox box;
    Server server;
    server.builder.set_info(store::info_key::stacks, Cell());
    server.save(box.path());
    CHECK_CONTAINS(run(box, {"report", Sandbox::session, "--table", "turns"}).err, "every wait ends a turn");
    CHECK_CONTAINS(check(box, "turn: worker*.p50<1s").err, "every wait ends a turn");

    store::SessionBuilder builder;
    builder.set_info(store::info_key::no_turns, "perf events are refused");
    store::SessionWriter writer(box.path(), store::IfExists::replace);
    writer.write(builder.take_last_batch(second));
    writer.finish();
    CHECK_CONTAINS(run(box, {"report", Sandbox::session, "--table", "pools"}).err, "perf events are refused");
    CHECK_REFUSED(check(box, "turn: worker*.p50<1s"), "perf events are refused");
  }

  void a_session_with_no_scopes_opens_on_the_turns_that_matter() {
    const Sandbox box;
    Server().save(box.path("pool"));
    Session with_a_pool(box.path("pool"));
    const Session::Snapshot pool_snapshot(with_a_pool);
    QCOMPARE(query::first_subject(with_a_pool).value().name, "turn: worker-* (*)");

    Server server;
    const std::size_t alone = server.add_thread("timer");
    for (Nanos time_ns = 0; time_ns < 3 * second; time_ns += 100 * millisecond)
      server.add_turn(alone, {time_ns, time_ns + (time_ns == second ? 90 : 1) * millisecond});
    server.save(box.path());
    Session session(box.path());
    const Session::Snapshot snapshot(session);
    QCOMPARE(query::first_subject(session).value().name, "turn: timer (104)");
    QCOMPARE(query::digest_of(session).turns, 2022);
    QCOMPARE(query::sparkline(session, 4).at(1), 1.0);
  }

  void a_budget_holds_all_the_turns_that_its_pattern_matches() {
    const Sandbox box;
    Server server;
    server.add_turn(server.add_thread("io[0]\\"), {0, 7 * millisecond});
    server.builder.add_budget("turn: worker*.p99<2ms");
    server.save(box.path());
    CHECK_SUCCEEDS(run(box, {"check", Sandbox::session}));
    CHECK_SUCCEEDS(check(box, "turn: worker-? (*).count>=1990"));
    CHECK_SUCCEEDS(check(box, "turn: worker-1.max<=100us"));
    CHECK_SUCCEEDS(check(box, "turn: io[0]\\ (*).max>=7ms"));
    const Result failed = check(box, "turn: worker*.max<10ms");
    QCOMPARE(failed.status, 1);
    CHECK_CONTAINS(failed.out, "turn: worker*.max is 41.0 ms");
    CHECK_CONTAINS(failed.out, "the worst turn, at 0:02.000 on worker-2 (102), took 41.0 ms");
    CHECK_REFUSED(check(box, "turn: wroker*.max<10ms"), "'turn: worker-* (*)'");
    CHECK_REFUSED(check(box, "turn: worker*.ipc<1"), "turns have no 'ipc'");
    CHECK_REFUSED(check(box, "turn: worker*<1ms"), "needs a statistic");

    Session session(box.path());
    const Session::Snapshot snapshot(session);
    const query::Outline outline = query::read_outline(session, std::make_shared<query::Definitions>());
    const auto budgets = [&](NameId name) {
      return outline.budgets_of(query::Subject::of(outline.name(name)));
    };
    QCOMPARE(budgets(server.threads[1].name).size(), 1U);
    QCOMPARE(budgets(server.threads[1].pool).size(), 1U);
    QCOMPARE(budgets(server.threads[3].name).size(), 0U);
  }

  void a_turn_that_never_ends_breaks_a_budget_only_if_its_thread_ever_waited() {
    const Sandbox box;
    Server server;
    server.builder.add_unfinished({server.threads[3].name, server.threads[3].thread, 3 * second});
    const Server::Worker& spinner = server.threads[server.add_thread("worker-9")];
    server.builder.add_unfinished({spinner.name, spinner.thread, 0});
    server.save(box.path());
    CHECK_SUCCEEDS(check(box, "turn: worker*.max<50ms"));
    CHECK_CONTAINS(check(box, "turn: flusher.max<60ms").out, "is 1.00 s, for a turn that never ended");
  }

  void pools_are_compared_whatever_their_threads_ids() {
    const Sandbox box;
    Server(100).save(box.path("before"));
    Server(7000, 150 * microsecond).save(box.path("after"));
    const Rows rows = parse_rows(run(box, {"compare", "before", "after", "--format", "json"}).out);
    QCOMPARE(columns_of(rows, "name kind verdict"),
             "turn: worker-* (*)|pool|slower; turn: flusher (*)|pool|too few calls; "
             "turn: server (*)|pool|too few calls");
    const Result slower = run(box, {"check", "after", "--baseline", "before"});
    QCOMPARE(slower.status, 1);
    CHECK_CONTAINS(slower.out, "FAIL  turn: worker-* (*).p50");
    CHECK_CONTAINS(slower.out, "0 of 1 passed");
    CHECK_SUCCEEDS(run(box, {"check", "before", "--baseline", "after"}));
  }

  void turns_change_no_verdict_on_a_program_with_scopes() {
    const Sandbox box;
    for (const auto& [file, usual_ns] : {std::pair{"before", 100'000}, {"after", 900'000}}) {
      Server server(100, usual_ns);
      add_a_scope(server);
      server.save(box.path(file));
    }
    CHECK_SUCCEEDS(run(box, {"check", "after", "--baseline", "before"}));
    QCOMPARE(columns_of(parse_rows(run(box, {"compare", "before", "after", "--format", "json"}).out),
                        "name verdict"),
             "step|within noise");
  }

  void a_turn_in_progress_passes_for_no_scope_and_no_hang() {
    const Sandbox box;
    Server server;
    add_a_scope(server);
    const Server::Worker& spinner = server.threads[server.add_thread("spinner")];
    server.builder.add_running({spinner.name, spinner.thread, 0});
    store::SessionWriter writer(box.path(), store::IfExists::replace);
    writer.publish();
    writer.write(server.take_batch(Server::length_ns));
    Session session(box.path());
    const Session::Snapshot snapshot(session);
    QVERIFY(query::hanging_calls(session).empty());
    QCOMPARE(query::first_subject(session).value().name, "step");
    QCOMPARE(columns_of(box.report("scopes"), "name count unfinished"), "step|250|0");
    QCOMPARE(box.report("turns").integer("turn: spinner (104)", "unfinished"), 1);
    QCOMPARE(run(box, {"query", Sandbox::session,
                       "SELECT name FROM scope_stats UNION SELECT name FROM worst_calls", "--format", "csv"})
                 .out.simplified(),
             "name step");

    CHECK_SUCCEEDS(run(box, {"export", Sandbox::session, "-o", "t.json"}));
    std::map<QString, int> begun;
    for (const auto event : QJsonDocument::fromJson(box.read("t.json"))["traceEvents"].toArray())
      begun[event.toObject()["name"].toString()] += event.toObject()["ph"] == "b" ? 1 : 0;
    QCOMPARE(begun["turn: worker-2 (102)"], 990);
    QCOMPARE(begun["turn: spinner (104)"], 1);
    QCOMPARE(begun["wait: mutex"], 1);
    QCOMPARE(begun["wait: poll"], 0);
    const Sandbox other;
    CHECK_SUCCEEDS(import_text(other, box.read("t.json")));
    QCOMPARE(columns_of(other.report("scopes"), "name count unfinished"), "step|250|0");
    QCOMPARE(columns_of(other.report("losses"), "count"), "1995");
  }

  void an_excerpt_has_the_turns_that_end_in_its_range() {
    const Sandbox box;
    Server().save(box.path("whole"));
    CHECK_SUCCEEDS(run(box, {"export", "whole", "--from", "2.03", "--to", "2.1", "-o", Sandbox::session}));
    QCOMPARE(columns_of(box.report("turns"), "thread count max_ns"),
             "103|1|50000000; 102|15|41000000; 101|17|100000");
  }

  void thinning_keeps_the_worst_turns_and_all_the_statistics() {
    const Sandbox box;
    Server server;
    server.save(box.path());
    const QString before = columns_of(box.report("turns"), "name count total_ns p99_ns max_ns");
    {
      const std::unique_ptr<store::Database> database = store::open_to_change(box.path());
      store::Transaction transaction(*database, store::Transaction::Kind::write);
      store::drop_detail_before(*database, 3 * second, 12'000);
      transaction.commit();
    }
    QCOMPARE(columns_of(box.report("turns"), "name count total_ns p99_ns max_ns"), before);
    Session session(box.path());
    const Session::Snapshot snapshot(session);
    QVERIFY(session.has_detail(Server::spike));
    const Outlier spike{Server::spike.length(), Server::spike.to, server.threads[2].thread};
    QVERIFY(query::find_call(session, {server.threads[2].pool, spike}).has_value());
    const std::int64_t thinned = box.report("losses").integer("thinned-turns", "count");
    CHECK_BETWEEN(thinned, 500, 1500);
    QCOMPARE(store::turns_near(session, {}) + thinned, 1992);
  }

  void a_holder_gets_a_lane_after_its_waiter_and_every_thread_can_be_reached() {
    const Sandbox box;
    Server server;
    server.add_thread("quiet");
    server.save(box.path());
    Session session(box.path());
    const Session::Snapshot snapshot(session);
    const query::View view{{1980 * millisecond, 2060 * millisecond}};
    const query::CallLanes opened = query::call_lanes(session, view, 1, server.threads[2].thread);
    QCOMPARE(lanes_of(opened), "worker-2 flusher");
    QCOMPARE(opened.left_out, 3U);
    QCOMPARE(opened.lanes[0].waits.at(0).awaited.object, "g_cache");
    QVERIFY(opened.lanes[1].turns.at(0).during.length() == 50 * millisecond);
    std::set<std::string> reached;
    for (std::size_t scrolled = 0; scrolled < 9; ++scrolled) {
      for (const query::ThreadLane& lane : query::call_lanes(session, view, 2, {}, {scrolled}).lanes)
        reached.insert(lane.thread.name);
    }
    QCOMPARE(reached.size(), 5U);
    QCOMPARE(query::call_lanes(session, view, 2, {}, {99}).left_out, 0U);
  }
};

QTEST_GUILESS_MAIN(TestTurns)
#include "test_turns.moc"
