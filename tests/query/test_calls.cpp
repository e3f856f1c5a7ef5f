// The questions that read single calls, against brute force, and the explanations of scripted calls.
#include "query/call_filter.hpp"
#include "query/call_lanes.hpp"
#include "query/call_tree.hpp"
#include "query/causes.hpp"
#include "query/listings.hpp"
#include "store/sql.hpp"
#include "support/made_session.hpp"
#include "support/property.hpp"
#include "support/sandbox.hpp"
#include "support/scripted_session.hpp"

using namespace cs;
using namespace cs::query;
using namespace cs::test;
using store::Schedule;
using Kind = Schedule::Kind;

class TestCalls : public QObject {
  Q_OBJECT

  // A made session for as long as it lives. Its threads 0 and 1 have the ids 100 and 101.
  struct Made : MadeSession {
    explicit Made(const std::filesystem::path& path)
        : MadeSession(make_session(path, recipe())), session(path), snapshot(session) {}

    static Recipe recipe() {
      QFETCH(qint64, longest_pause_ns);
      QFETCH(bool, finished);
      return {11, 3000, longest_pause_ns, finished};
    }
    [[nodiscard]] Nanos any_time() const {
      const Call& call = calls[any_in<std::size_t>(0, calls.size())];
      const std::array times{call.start_ns + any_in(0, 2), call.end_ns() + any_in(0, 2),
                             store::Bucket::at(call.end_ns()).range().from, any_in<Nanos>(0, end_ns + 1000)};
      return times.at(any_in<std::size_t>(0, times.size()));
    }
    [[nodiscard]] TimeRange any_range() const {
      const Nanos a = any_time();
      const Nanos b = any_in(0, 3) == 0 ? a + any_in<Nanos>(0, millisecond) : any_time();
      return {std::min(a, b), std::max(a, b) + 1};
    }
    template <typename Wanted>
    [[nodiscard]] std::vector<Call> calls_that(Wanted wanted) const {
      std::vector<Call> found;
      std::copy_if(calls.begin(), calls.end(), std::back_inserter(found), wanted);
      return found;
    }

    Session session;
    Session::Snapshot snapshot;
  };

  static void add_sessions() {
    QTest::addColumn<qint64>("longest_pause_ns");
    QTest::addColumn<bool>("finished");
    QTest::newRow("dense") << qint64{5 * millisecond} << true;
    QTest::newRow("hours long") << qint64{60 * second} << true;
    QTest::newRow("cut off") << qint64{100 * millisecond} << false;
  }
  static NameId any_scope() { return NameId{any_in(0U, MadeSession::scope_count)}; }
  static ThreadFilter any_threads() {
    const std::array<ThreadFilter, 5> filters{{{}, {100}, {101}, {{}, 100}, {100, 101}}};
    return filters.at(any_in<std::size_t>(0, filters.size()));
  }
  static bool passes(const ThreadFilter& filter, const Call& call) {
    return filter.pid != 101 && (!filter.tid || *filter.tid == 100 + index_of(call.thread));
  }

  // The slowest "step" of a script.
  Explanation explain(Script& script) {
    const NameId step = script.builder.name(NameKind::scope, "step");
    script.save(box_.path());
    Session session(box_.path());
    const Session::Snapshot snapshot(session);
    return Explainer(session).explain(worst_calls(session, Measure::calls, step, {}, 1).at(0));
  }

  Sandbox box_;

 private Q_SLOTS:
  void the_call_tree_has_each_call_under_its_path_data() { add_sessions(); }
  void the_call_tree_has_each_call_under_its_path() {
    Made made(box_.path());
    using Path = std::vector<NameId>;
    std::vector<Path> paths(made.calls.size());
    std::map<ThreadId, Path> open;
    for (std::size_t i = made.calls.size(); i-- > 0;) {
      Path& path = open[made.calls[i].thread];
      path.resize(made.calls[i].depth);
      path.push_back(made.calls[i].name);
      paths[i] = path;
    }
    QVERIFY(holds([&] {
      const TimeRange range = made.any_range();
      const ThreadFilter threads = any_threads();
      std::map<Path, std::array<Nanos, 3>> expected;
      for (std::size_t i = 0; i < paths.size(); ++i) {
        const Call& call = made.calls[i];
        if (!range.contains(call.end_ns()) || !passes(threads, call)) continue;
        for (Path parent = paths[i]; !parent.empty() && expected.try_emplace(parent).second;)
          parent.pop_back();
        std::array<Nanos, 3>& sums = expected[paths[i]];
        sums = {sums[0] + 1, sums[1] + call.duration_ns, sums[2] + call.self_ns};
      }
      Path path;
      for (const TreeRow& row : call_tree(made.session, range, threads)) {
        RC_ASSERT(row.depth <= path.size());
        path.resize(row.depth);
        path.push_back(row.name);
        const auto entry = expected.extract(path);
        RC_ASSERT(!entry.empty());
        RC_ASSERT(
            (entry.mapped() == std::array{row.stats.count(), row.stats.total_ns(), row.stats.self_ns()}));
      }
      RC_ASSERT(expected.empty());
    }));
  }

  void a_thread_filter_keeps_the_calls_of_its_threads_data() { add_sessions(); }
  void a_thread_filter_keeps_the_calls_of_its_threads() {
    Made made(box_.path());
    QVERIFY(holds([&] {
      const TimeRange range = made.any_range();
      const ThreadFilter threads = any_threads();
      const NameId name = any_scope();
      std::array<Nanos, 3> expected{};
      for (const Call& call : made.calls) {
        if (call.name == name && range.contains(call.end_ns()) && passes(threads, call))
          expected = {expected[0] + 1, expected[1] + call.duration_ns,
                      std::max(expected[2], call.duration_ns)};
      }
      const ScopeStats stats = scope_stats_where(made.session, range, {threads})[name];
      RC_ASSERT((std::array{stats.count(), stats.total_ns(), stats.max_ns().value_or(0)} == expected));
    }));
  }

  void any_page_is_that_part_of_the_whole_listing_data() { add_sessions(); }
  void any_page_is_that_part_of_the_whole_listing() {
    Made made(box_.path());
    QVERIFY(holds([&] {
      const TimeRange range = made.any_range();
      const NameId name = any_scope();
      const PageWanted wanted{any_in(0, 4) == 0 ? std::nullopt : std::optional(any_in<std::int64_t>(0, 150)),
                              any_in(1, 40), any_in(0, 60)};
      const auto part_of = [&](const auto& all, const ListingPage& page) {
        const std::int64_t size = std::ssize(all);
        const std::int64_t rows = size <= wanted.whole_up_to ? size : std::min(size, wanted.rows);
        RC_ASSERT(page.all_rows == size);
        RC_ASSERT(page.first_row == std::min(wanted.first_row.value_or(size), size - rows));
        RC_ASSERT(std::ssize(page.table.rows) == rows);
        return std::vector(all.begin() + page.first_row, all.begin() + page.first_row + rows);
      };
      const ListingPage calls = page_of_calls(made.session, name, range, wanted);
      const auto is_listed = [&](const Call& call) {
        return call.name == name && range.contains(call.end_ns());
      };
      RC_ASSERT(calls.calls == part_of(made.calls_that(is_listed), calls));

      std::vector<std::string> texts;
      for (const Event& event : made.events) {
        if (range.contains(event.time_ns)) texts.push_back(event.text);
      }
      const ListingPage events = page_of_events(made.session, range, wanted);
      std::size_t row = 0;
      for (const std::string& text : part_of(texts, events))
        RC_ASSERT(plain_text(events.table.at(row++, "text")) == text);
    }));
  }

  void the_lanes_hold_each_call_in_view_and_merge_only_narrow_ones_data() { add_sessions(); }
  void the_lanes_hold_each_call_in_view_and_merge_only_narrow_ones() {
    Made made(box_.path());
    QVERIFY(holds([&] {
      const View view{made.any_range(), any_in(2, 2000)};
      std::map<std::int64_t, std::map<std::uint32_t, std::vector<Call>>> expected;
      for (const Call& call : made.calls) {
        if (call.depth < ThreadLane::max_depths && call.end_ns() >= view.range.from &&
            call.start_ns < view.range.to)
          expected[100 + index_of(call.thread)][call.depth].push_back(call);
      }
      for (const ThreadLane& lane : call_lanes(made.session, view, 8, {}).lanes) {
        RC_ASSERT(lane.rows.size() == expected[lane.thread.tid].size());
        auto row = lane.rows.begin();
        for (const auto& [depth, calls] : expected[lane.thread.tid]) {
          std::size_t next = 0;
          for (const CallBar& bar : *row++) {
            RC_ASSERT(bar.during.from == calls.at(next).start_ns);
            for (std::int64_t left = bar.calls; left > 0; --left) {
              const Call& call = calls.at(next++);
              RC_ASSERT(bar.name == call.name || (!bar.name && bar.calls > 1));
              RC_ASSERT(bar.calls == 1 || call.duration_ns * view.columns <= 3 * view.range.length());
            }
            RC_ASSERT(bar.during.to == calls.at(next - 1).end_ns());
          }
          RC_ASSERT(next == calls.size());
        }
        expected.erase(lane.thread.tid);
      }
      RC_ASSERT(expected.empty());
    }));
  }

  void a_lane_marks_events_that_come_after_a_crowd() {
    Script script;
    const NameId type = script.builder.name(NameKind::event_type, "kind");
    script.call("step", 1, [&] {
      for (int i = 0; i < 21'000; ++i)
        script.builder.add_event(++script.now_ns, type, script.thread, "early");
      script.builder.add_event(script.now_ns = second, type, script.thread, "late");
    });
    script.save(box_.path());
    Session session(box_.path());
    const Session::Snapshot snapshot(session);
    QCOMPARE(call_lanes(session, {{0, 2 * second}}, 8, {}).lanes.at(0).events.at(1).text, "late");
  }

  void constraints_in_sql_lose_no_call_data() { add_sessions(); }
  void constraints_in_sql_lose_no_call() {
    Made made(box_.path());
    QVERIFY(holds([&] {
      std::vector<Call> calls = made.calls;
      std::string sql = "SELECT count(*), coalesce(sum(start_ns + self_ns), 0) FROM calls WHERE 1";
      if (any_in(0, 2) == 0) {
        const NameId name = any_scope();
        sql += fmt::format(" AND name = 'scope {}'", index_of(name));
        std::erase_if(calls, [&](const Call& call) { return call.name != name; });
      }
      for (int left = any_in(0, 4); left > 0; --left) {
        const auto field = any_in<std::size_t>(0, 3);
        const auto relation = any_in<std::size_t>(0, 5);
        const Nanos bound =
            field == 2 ? made.calls[any_in<std::size_t>(0, 500)].duration_ns : made.any_time();
        sql += fmt::format(" AND {} {} {}", std::array{"start_ns", "end_ns", "duration_ns"}.at(field),
                           std::array{"<", "<=", "=", ">=", ">"}.at(relation), bound);
        std::erase_if(calls, [&](const Call& call) {
          const Nanos value = std::array{call.start_ns, call.end_ns(), call.duration_ns}.at(field);
          return !std::array{bound > value, bound >= value, bound == value, bound <= value, value > bound}.at(
              relation);
        });
      }
      Nanos sum = 0;
      for (const Call& call : calls) sum += call.start_ns + call.self_ns;
      Table answer;
      store::run_sql(made.session, sql, answer);
      RC_LOG() << sql;
      RC_ASSERT((answer.rows.at(0) == Row{std::ssize(calls), sum}));
    }));
  }

  void sql_finds_what_ran_throughout_a_range_data() { add_sessions(); }
  void sql_finds_what_ran_throughout_a_range() {
    Made made(box_.path());
    QVERIFY(holds([&] {
      const Nanos from_ns = made.any_time();
      const Nanos to_ns = from_ns + any_in(0, 100);
      Table answer;
      store::run_sql(made.session,
                     fmt::format("SELECT 1 FROM calls WHERE start_ns < {} AND end_ns > {}", from_ns, to_ns),
                     answer);
      const auto was_running = [&](const Call& call) {
        return call.start_ns < from_ns && call.end_ns() > to_ns;
      };
      RC_ASSERT(answer.rows.size() == made.calls_that(was_running).size());
    }));
  }

  void a_schedule_survives_its_codec_and_damage_is_found() {
    QVERIFY(holds([] {
      Nanos time_ns = any_in<Nanos>(0, end_of_time / 2);
      const auto any_step = [&] {
        time_ns += any_in<Nanos>(0, Nanos{1} << any_in(1, 45));
        return Schedule::Entry{time_ns, static_cast<Kind>(any_in(0, 7)),
                               static_cast<std::uint16_t>(any_in(0, any_in(0, 2) == 0 ? 2 : 65536))};
      };
      Schedule schedule{ThreadId{any_in(0U, 99'999U)}, any_scope(), any_scope(), any_step()};
      for (int left = any_in(0, 50); left > 0; --left) schedule.entries.push_back(any_step());
      store::Bytes bytes = store::encode(schedule);
      RC_ASSERT(store::decode_schedule(bytes) == schedule);
      bytes.resize(any_in<std::size_t>(0, bytes.size()));
      RC_ASSERT(!error_of([&] { store::decode_schedule(bytes); }).isEmpty());
    }));
  }

  void a_breakdown_and_a_lane_add_up_the_stalls_inside_a_call() {
    QVERIFY(holds([&] {
      Script script;
      std::vector<Schedule::Entry> steps{{0, Kind::running}};
      std::map<Kind, Nanos> totals;
      std::int64_t migrations = 0;
      const Nanos start_ns = script.call("step", 1, [&] {
        for (int left = any_in(0, 30); left > 0; --left) {
          const Kind kind =
              std::array{Kind::blocked, Kind::preempted, Kind::fault}.at(any_in<std::size_t>(0, 3));
          const Nanos length_ns = kind == Kind::fault ? 1 : any_in<Nanos>(1, Nanos{1} << any_in(1, 30));
          steps.push_back({script.now_ns += any_in<Nanos>(1, 50 * millisecond), kind, steps.back().cpu});
          totals[kind] += length_ns;
          if (kind == Kind::fault) continue;
          const auto cpu = static_cast<std::uint16_t>(any_in(0, 2));
          migrations += cpu != steps.back().cpu ? 1 : 0;
          steps.push_back({script.now_ns += length_ns, Kind::running, cpu});
        }
      });
      const TimeRange during{start_ns, script.now_ns};
      steps.push_back({script.now_ns += 10, Kind::blocked});
      script.watch(steps);
      const Breakdown parts = explain(script).breakdown;
      RC_ASSERT(parts.blocked_ns == totals[Kind::blocked] && parts.preempted_ns == totals[Kind::preempted]);
      RC_ASSERT(parts.on_cpu_ns == during.length() - totals[Kind::blocked] - totals[Kind::preempted]);
      RC_ASSERT(parts.page_faults == totals[Kind::fault] && parts.migrations == migrations);

      Session session(box_.path());
      const Session::Snapshot snapshot(session);
      const int columns = any_in(1, 100);
      const CallLanes lanes = call_lanes(session, {during, columns}, 8, {});
      RC_ASSERT(lanes.lanes.size() == 1U);
      double blocked = 0;
      for (const StateColumn& column : lanes.lanes[0].states) {
        RC_ASSERT(std::abs(column.known - 1) < 1e-3);
        blocked += static_cast<double>(column.blocked) / columns;
      }
      RC_ASSERT(std::abs(blocked - to_seconds(totals[Kind::blocked]) / to_seconds(during.length())) < 1e-3);
    }));
  }

  void a_stall_across_the_start_belongs_to_the_call_that_holds_most_of_it_data() {
    QTest::addColumn<qint64>("from_ns");
    QTest::addColumn<qint64>("to_ns");
    QTest::addColumn<qint64>("blocked_ns");
    QTest::newRow("it sleeps at once") << qint64{-2000} << qint64{990'000} << qint64{990'000};
    QTest::newRow("it only sleeps") << qint64{-2000} << qint64{1'002'000} << qint64{1'000'000};
    QTest::newRow("it has just woken") << qint64{-500'000} << qint64{2000} << qint64{0};
  }
  void a_stall_across_the_start_belongs_to_the_call_that_holds_most_of_it() {
    QFETCH(qint64, from_ns);
    QFETCH(qint64, to_ns);
    QFETCH(qint64, blocked_ns);
    Script script;
    script.now_ns = millisecond;
    const Nanos start_ns = script.call("step", millisecond);
    script.watch(
        {{0, Kind::running}, {start_ns + from_ns, Kind::blocked}, {start_ns + to_ns, Kind::running}});
    QCOMPARE(explain(script).breakdown.blocked_ns.value_or(-1), blocked_ns);
  }

  void the_cause_is_that_of_the_excess_and_not_of_the_whole() {
    Script script;
    std::vector<Schedule::Entry> steps{{0, Kind::running}};
    for (int i = 0; i < 21; ++i) {
      script.call("step", 0, [&] {
        const Nanos read_ns = script.call("read", 10 * millisecond);
        steps.insert(steps.end(), {{read_ns + 10, Kind::blocked}, {script.now_ns - 10, Kind::running}});
        script.call("decode", 0, [&] { script.call("inflate", (i == 7 ? 4 : 1) * millisecond); });
      });
    }
    script.watch(steps);
    QCOMPARE(QString::fromStdString(explain(script).line),
             "14.0 ms, 1.3× the median: on CPU 4.00 ms in inflate");
  }

  void where_is_the_innermost_scope_with_most_of_the_excess_data() {
    QTest::addColumn<QList<int>>("extra_us");  // in step, a, a's child, and b; then more calls of b
    QTest::addColumn<QString>("where");
    QTest::newRow("its own time") << QList{900, 0, 0, 100, 0} << "step";
    QTest::newRow("a child's own time") << QList{0, 900, 100, 0, 0} << "a";
    QTest::newRow("a grandchild") << QList{100, 100, 800, 0, 0} << "inner";
    QTest::newRow("spread out") << QList{200, 0, 400, 400, 0} << "step";
    QTest::newRow("more calls than usual") << QList{0, 0, 0, 0, 20} << "b";
  }
  void where_is_the_innermost_scope_with_most_of_the_excess() {
    QFETCH(QList<int>, extra_us);
    QFETCH(QString, where);
    Script script;
    for (int i = 0; i < 101; ++i) {
      const auto own_ns = [&](int part) { return (50 + (i == 30 ? extra_us[part] : 0)) * microsecond; };
      script.call("step", own_ns(0), [&] {
        script.call("a", own_ns(1), [&] { script.call("inner", own_ns(2)); });
        script.repeat(1 + (i == 30 ? extra_us[4] : 0), "b", own_ns(3));
      });
    }
    QCOMPARE(QString::fromStdString(explain(script).brief), "spent in " + where + ", cause unknown");
  }

  void the_excess_is_found_under_any_depth_of_recursion() {
    Script script;
    store::CallTrack& track = script.builder.track(script.thread);
    const std::array names{script.builder.name(NameKind::scope, "even"),
                           script.builder.name(NameKind::scope, "odd")};
    for (const Nanos sleep_ns : {Nanos{10}, Nanos{10}, 50 * millisecond}) {
      script.call("step", 1, [&] {
        for (std::size_t depth = 0; depth < 100'000; ++depth)
          track.begin(names.at(depth % 2), ++script.now_ns);
        script.call("sleep", sleep_ns);
        while (track.frames().size() > 1) track.end(++script.now_ns);
      });
    }
    const Explanation explained = explain(script);
    QCOMPARE(QString::fromStdString(explained.brief), "spent in sleep, cause unknown");
    QCOMPARE(explained.inside.size(), 65U);
    std::int64_t calls = 0;
    for (const InnerScope& inner : explained.inside) {
      QVERIFY(inner.holds_excess && inner.total_ns < explained.call.outlier.duration_ns);
      calls += inner.calls;
    }
    QCOMPARE(calls, 100'001);
  }

  void a_call_with_lost_records_has_no_cause() {
    Script script;
    const Nanos start_ns = script.call("step", millisecond);
    script.watch({{0, Kind::running}});
    script.builder.add_gap({Gap::Kind::kernel_records, {start_ns + 10, start_ns + 20}});
    const Explanation explained = explain(script);
    QVERIFY(explained.cause == Cause::unknown && !explained.breakdown.on_cpu_ns);
    CHECK_CONTAINS(QString::fromStdString(explained.breakdown.why_unknown), "ring was full");
  }

  void slow_calls_that_are_all_alike_are_the_tail() {
    Script script;
    for (const char* name : {"timeouts", "steady"}) script.repeat(960, name, 100 * microsecond);
    script.repeat(40, "timeouts", 5 * millisecond);
    script.save(box_.path());
    Session session(box_.path());
    const Session::Snapshot snapshot(session);
    QCOMPARE(Explainer(session).tail(NameId{0}, {}, 1'000'000).calls, 40);
    QCOMPARE(Explainer(session).tail(NameId{1}, {}, 1'000'000).calls, 0);
  }

  void the_tail_counts_the_causes_above_p99() {
    Script script;
    std::vector<Schedule::Entry> steps{{0, Kind::running}};
    for (const Kind kind : {Kind::blocked, Kind::running, Kind::blocked, Kind::preempted, Kind::blocked}) {
      script.repeat(200, "step", 100 * microsecond);
      const Nanos start_ns = script.call("step", 5 * millisecond);
      steps.insert(steps.end(), {{start_ns + 10, kind}, {script.now_ns - 10, Kind::running}});
    }
    script.watch(steps);
    script.save(box_.path());
    Session session(box_.path());
    const Session::Snapshot snapshot(session);
    QCOMPARE(QString::fromStdString(describe(Explainer(session).tail(NameId{0}, {}, 1'000'000))),
             "60% blocked, 20% preempted, 20% on CPU");
  }
};

QTEST_GUILESS_MAIN(TestCalls)
#include "test_calls.moc"
