// Spans that cross threads, on sessions whose every stretch is known.
#include "query/claimed_time.hpp"
#include "query/inspection.hpp"
#include "query/span_bars.hpp"
#include "record/arena/open_courses.hpp"
#include "store/course_rows.hpp"
#include "support/imports.hpp"
#include "support/property.hpp"
#include "support/request_session.hpp"
#include "support/scripted_session.hpp"

using namespace cs;
using namespace cs::query;
using namespace cs::test;

class TestSpans : public QObject {
  Q_OBJECT

  static Rows worst_in(const Sandbox& box) {
    return box.report("worst", {"--name", "request", "--limit", "5"});
  }

  static WorstCall request_in(Session& session, int number) {
    const NameId name = std::ranges::find(session.names(), "request", &Name::text)->id;
    const Nanos start_ns = Requests::start_of(number);
    return worst_calls(session, Measure::calls, name, {start_ns, start_ns + 20 * millisecond}, 1).at(0);
  }

  static constexpr ThreadId own{0};
  static constexpr ThreadId other{1};

  // Of a span from 1000 to 2000, which ends on the thread `own`.
  static Route route_of(const std::vector<Stretch>& stretches, std::optional<Wait> wait = {},
                        const std::vector<store::Schedule::Entry>& switches = {}) {
    const Sandbox box;
    Script script;
    script.builder.add_thread(100, 101, "other");
    store::CallTrack& track = script.builder.track(own);
    const NameId name = script.builder.name(NameKind::scope, "request");
    track.add_unnested(name, 1000, script.now_ns = 2000, std::nullopt);
    script.builder.add_course({name, track.last_outlier(), own, stretches});
    if (!switches.empty()) script.watch(switches);
    if (wait) {
      wait->stack = std::make_shared<Stack>(Stack{{std::make_shared<Frame>(Frame{"work", "/bin/server"})}});
      script.builder.add_wait(*wait);
    }
    script.save(box.path());
    Session session(box.path());
    const Session::Snapshot snapshot(session);
    return Routes(session).of(
        {.name = name, .thread = own, .start_ns = 1000, .duration_ns = 1000, .span = true});
  }

 private Q_SLOTS:
  void a_span_is_explained_over_all_its_stretches() {
    const Sandbox box;
    const Requests requests(box.path());
    const Rows worst = worst_in(box);
    QCOMPARE(columns_of(worst, "cause where function wait holder_name span_queued_ns blocked_ns"),
             "unknown|request|-|-|-|-|-; "
             "blocked|log|write_log|file-sync|-|20000|12000000; "
             "queued|request|-|-|-|10020000|0; "
             "blocked|look up|look_up|mutex|janitor|40000|8000000; "
             "on-cpu|log|compress|-|-|20000|0");
    CHECK_CONTAINS(
        worst[2]["explanation"].toString(),
        "queued 10.0 ms, until worker-2 (102) took it up; meanwhile that thread spent 9.02 ms in report");
    CHECK_CONTAINS(worst[3]["holder_stack"].toString(), "evict");
    QCOMPARE(columns_of(box.report("causes", {"--name", "request"}), "cause count"),
             "blocked|2; on-cpu|1; queued|1; unknown|1");
  }

  void the_queue_and_long_waits_need_no_context_switches() {
    const Sandbox box;
    const Requests requests(box.path(), false);
    QCOMPARE(columns_of(worst_in(box), "cause function"),
             "unknown|-; blocked|write_log; queued|-; blocked|look_up; unknown|-");
  }

  void a_span_with_no_stretches_shows_what_went_on_and_how_to_learn_more() {
    const Sandbox box;
    const Requests requests(box.path());
    const QJsonObject worst = worst_in(box).front();
    CHECK_CONTAINS(worst["explanation"].toString(),
                   "cause unknown; meanwhile worker-2 (102) spent 13.0 ms in handle > log");
    CHECK_CONTAINS(worst["why_unknown"].toString(), "span.enter()");
    Session session(box.path());
    const Session::Snapshot snapshot(session);
    const Inspection found =
        inspect(session, request_in(session, Requests::unentered), std::make_shared<Suspects>());
    QCOMPARE(plain_text(found.parts.at(1, "name")), "Meanwhile on worker-2 (102), where it ended");
    QCOMPARE(plain_text(found.parts.at(3, "name")), "log");
    QVERIFY(!found.excess_row && is_missing(found.parts.at(3, "excess")));
  }

  void the_stack_is_shown_under_the_thread_that_waited() {
    const Sandbox box;
    const Requests requests(box.path());
    Session session(box.path());
    const Session::Snapshot snapshot(session);
    const Inspection found =
        inspect(session, request_in(session, Requests::locked), std::make_shared<Suspects>());
    QCOMPARE(found.chain.size(), 2U);
    QCOMPARE(session.thread(found.chain[0].thread).name, "worker-1");
    QCOMPARE(session.thread(found.chain[1].thread).name, "janitor");
  }

  void the_waits_of_a_spans_tail_are_those_in_its_stretches() {
    const Sandbox box;
    const Requests requests(box.path());
    QCOMPARE(columns_of(box.report("waits", {"--name", "request", "--tail"}), "function total_ns"),
             "write_log|12000000; look_up|8000000");
  }

  void the_tail_divides_by_place() {
    const Sandbox box;
    const Requests requests(box.path());
    const Rows places = box.report("places", {"--name", "request"});
    QCOMPARE(
        columns_of(places, "cause where function wait object holder_name count"),
        "unknown|request|-|-|-|-|1; blocked|log|write_log|file-sync|app.log|-|1; queued|request|-|-|-|-|1; "
        "blocked|look up|look_up|mutex|g_cache|janitor|1; on-cpu|log|compress|-|-|-|1");
    CHECK_BETWEEN(places[1]["excess_share"].toDouble(), 12 / 49.2, 12 / 49.0);
    QCOMPARE(places[1]["share"].toDouble(), 0.2);
  }

  void calls_that_agree_share_a_place() {
    const Sandbox box;
    Script script;
    const auto step = [&](const char* inner, Nanos inner_ns) {
      script.call("step", 1000, [&] { script.call(inner, inner_ns); });
    };
    for (int call = 0; call < 1000; ++call) step("load", 1000);
    for (const Nanos inner_ns : {2 * millisecond, 3 * millisecond, 2 * millisecond}) step("load", inner_ns);
    step("save", 4 * millisecond);
    script.save(box.path());
    QCOMPARE(columns_of(box.report("places", {"--name", "step"}), "where count max_ns examined"),
             "load|3|3001001|4; save|1|4001001|4");
  }

  void a_sampled_tail_keeps_its_one_long_call_at_its_true_weight() {
    const Sandbox box;
    Script script;
    const auto step = [&](const char* inner, Nanos inner_ns) {
      script.call("step", 10, [&] { script.call(inner, inner_ns); });
    };
    for (int call = 1; call <= 300'000; ++call) {
      step("load", call % 120 == 0 ? 101 * microsecond : microsecond);
      if (call == 150'001) step("save", 750 * millisecond);
    }
    script.save(box.path());
    const Rows places = box.report("places", {"--name", "step"});
    QCOMPARE(columns_of(places, "where count above_p99"), "save|1|2501; load|2500|2501");
    CHECK_BETWEEN(places[0]["excess_share"].toDouble(), 0.749, 0.751);
    CHECK_CONTAINS(
        box.run({"cyclescope", "report", Sandbox::session, "--table", "places", "--name", "step"}).err,
        "are estimates");
  }

  void time_in_which_threads_work_at_once_counts_once() {
    const Route route = route_of({{own, {1100, 1500}}, {other, {1200, 1300}}, {other, {1400, 1800}}});
    QVERIFY((route.stretches == std::vector<Stretch>{{own, {1100, 1400}}, {other, {1400, 1800}}}));
    QCOMPARE(route.queued_ns, 300);
    QCOMPARE(route.entered.size(), 3U);
  }

  void a_thread_that_outlasts_the_span_did_not_hold_it_up() {
    const Route route = route_of({{other, {1100, 2000}}, {own, {1200, 1900}}});
    QVERIFY((route.stretches ==
             std::vector<Stretch>{{other, {1100, 1200}}, {own, {1200, 1900}}, {other, {1900, 2000}}}));
  }

  void a_thread_that_waits_for_another_yields_to_it_but_not_one_that_waits_for_a_file() {
    const std::vector<Stretch> forked{{own, {1000, 2000}}, {own, {1050, 1060}}, {other, {1200, 1800}}};
    QVERIFY((route_of(forked, Wait{own, {1100, 1900}, {WaitKind::futex, "futex"}}).stretches ==
             std::vector<Stretch>{{own, {1000, 1200}}, {other, {1200, 1800}}, {own, {1800, 2000}}}));
    QVERIFY((route_of(forked, Wait{own, {1100, 1900}, {WaitKind::file_sync, "fsync"}}).stretches ==
             std::vector<Stretch>{{own, {1000, 2000}}}));
  }

  void a_thread_whose_wait_went_unseen_yields_too() {
    using Kind = store::Schedule::Kind;
    const Route route = route_of({{own, {1000, 2000}}, {other, {1200, 1800}}}, {},
                                 {{0, Kind::running}, {1300, Kind::blocked}, {1900, Kind::running}});
    QVERIFY((route.stretches ==
             std::vector<Stretch>{{own, {1000, 1300}}, {other, {1300, 1800}}, {own, {1800, 2000}}}));
  }

  void spans_that_began_in_one_tick_get_none_of_each_others_stretches() {
    const Sandbox box;
    Script script;
    record::UnnestedCalls unnested(script.builder);
    record::OpenCourses courses(script.builder, unnested);
    const NameId name = script.builder.name(NameKind::scope, "request");
    store::CallTrack& track = script.builder.track(own);
    const auto serve = [&](Nanos start_ns, Nanos end_ns) {
      courses.enter({start_ns, name}, own, end_ns - 50);
      track.add_unnested(name, start_ns, script.now_ns = end_ns, std::nullopt);
      courses.note_end({start_ns, name}, track.last_outlier(), unnested.note_end(name, start_ns));
    };
    for (const Nanos start_ns : {100, 100, 200, 200, 300})
      unnested.note_begin(name, start_ns, {own, start_ns});
    serve(100, 1000);
    courses.settle_until(1001);
    for (Nanos end_ns = 1000; const Nanos start_ns : {100, 200, 200, 300}) serve(start_ns, end_ns += 1000);
    courses.settle_until(end_of_time);
    script.save(box.path());
    QCOMPARE(box.report("losses").integer("stretches", "count"), 4);
    QCOMPARE(columns_of(worst_in(box), "span_queued_ns"), "4650; -; -; -; -");
  }

  void each_moment_is_claimed_once() {
    QVERIFY(holds([] {
      ClaimedTime time;
      std::array<int, 50> given{};
      std::array<int, 50> wanted{};
      for (int left = any_in(1, 12); left > 0; --left) {
        const auto from = any_in<Nanos>(0, 40);
        const TimeRange range{from, from + any_in<Nanos>(0, 10)};
        std::fill(wanted.begin() + range.from, wanted.begin() + range.to, 1);
        time.claim(range, [&](TimeRange part) {
          for (Nanos moment = part.from; moment < part.to; ++moment)
            ++given.at(static_cast<std::size_t>(moment));
        });
        RC_ASSERT(given == wanted);
      }
    }));
  }

  void an_excerpt_and_a_trace_have_the_stretches() {
    const Sandbox box;
    const Requests requests(box.path());
    const QStringList exporting{"cyclescope", "export", Sandbox::session, "--from", "1.5", "--to", "5", "-o"};
    CHECK_SUCCEEDS(box.run(exporting + QStringList{"t.json"}));
    QCOMPARE(box.read("t.json").count(R"("ph":"b","name":"stretch: request")"), 175);
    const Sandbox excerpt;
    CHECK_SUCCEEDS(box.run(exporting + QStringList{excerpt.file(Sandbox::session)}));
    QCOMPARE(columns_of(excerpt.report("worst", {"--name", "request", "--limit", "2"}), "cause function"),
             "blocked|write_log; queued|-");
  }

  void courses_survive_their_codec_and_damage_is_refused() {
    QVERIFY(holds([] {
      std::vector<Course> courses;
      store::CourseWriter writer;
      for (int left = any_in(1, 20); left > 0; --left) {
        const Nanos end_ns = any_in<Nanos>(1, 100 * millisecond);
        Course& course = courses.emplace_back(Course{
            NameId{any_in(0U, 999U)}, {any_in<Nanos>(1, end_ns + 1), end_ns, ThreadId{any_in(0U, 9U)}}});
        if (any_in(0, 2) == 0) course.first_thread = ThreadId{any_in(0U, 9U)};
        course.is_lost = any_in(0, 5) == 0;
        for (Nanos from_ns = course.during().from; !course.is_lost && any_in(0, 3) > 0;) {
          from_ns = any_in(from_ns, end_ns + 1);
          course.stretches.push_back({ThreadId{any_in(0U, 9U)}, {from_ns, any_in(from_ns, end_ns + 1)}});
        }
        writer.add(course);
      }
      store::Bytes data = writer.take_rows().at(0).data;
      RC_ASSERT(store::decode_courses(data) == courses);
      data.resize(any_in<std::size_t>(0, data.size()));
      RC_ASSERT(!error_of([&] { store::decode_courses(data); }).isEmpty());
    }));
  }

  void arrows_lead_from_the_acceptor_through_each_stretch() {
    const Sandbox box;
    const Requests requests(box.path());
    Session session(box.path());
    const Session::Snapshot snapshot(session);
    const WorstCall span = request_in(session, Requests::locked);
    const CallLanes all =
        call_lanes(session, {{span.start_ns() - millisecond, span.outlier.end_ns + millisecond}, 1000}, 1,
                   span.outlier.thread);
    QStringList arrows;
    for (const SpanArrow& arrow : all.arrows) {
      QVERIFY(arrow.span == span);
      QCOMPARE(all.lanes.at(arrow.to.lane).rows.at(arrow.to.row.value_or(9)).at(0).colour, arrow.colour);
      arrows << QString::fromStdString(fmt::format("{} > {} in {}", all.lanes.at(arrow.from.lane).thread.name,
                                                   all.lanes.at(arrow.to.lane).thread.name,
                                                   arrow.to.time_ns - arrow.from.time_ns));
    }
    QCOMPARE(arrows, (QStringList{"acceptor > worker-1 in 20000", "worker-1 > worker-2 in 20000"}));
  }

  void spans_never_overprint_and_neighbours_differ_in_colour() {
    QVERIFY(holds([] {
      std::vector<CallBar> bars;
      for (int left = any_in(1, 120); left > 0; --left) {
        const Nanos from_ns = any_in<Nanos>(0, 10'000);
        // Each has a thread of its own, so that no two are the same call.
        bars.push_back({{from_ns, from_ns + any_in<Nanos>(1, Nanos{2} << any_in(1, 13))},
                        NameId{0},
                        ThreadId{static_cast<std::uint32_t>(left)}});
      }
      std::vector<ThreadLane> lanes(1);
      const std::vector<std::vector<CallBar>>& rows = lanes[0].rows = stack_bars(bars, 4, 10);
      lanes[0].span_rows = rows.size();
      colour_spans(lanes);
      RC_ASSERT(rows.size() <= 4U);
      std::int64_t calls = 0;
      for (std::size_t row = 0; row < rows.size(); ++row) {
        for (const CallBar* before = nullptr; const CallBar& bar : rows[row]) {
          calls += bar.calls;
          if (before != nullptr)
            RC_ASSERT(before->during.to <= bar.during.from && before->colour != bar.colour);
          before = &bar;
          for (const CallBar& above : row == 0 ? std::span<const CallBar>() : std::span(rows[row - 1]))
            RC_ASSERT(above.during.within(bar.during).empty() || above.colour != bar.colour);
        }
      }
      RC_ASSERT(calls == std::ssize(bars));
    }));
  }
};

QTEST_GUILESS_MAIN(TestSpans)
#include "test_spans.moc"
