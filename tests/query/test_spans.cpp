// Spans that cross threads, on sessions whose every stretch is known.
#include "query/inspection.hpp"
#include "query/span_bars.hpp"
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
    CHECK_CONTAINS(worst[2]["explanation"].toString(), "queued 10.0 ms, until worker-2 (102) took it up");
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

  void time_in_which_threads_work_at_once_counts_once() {
    const Sandbox box;
    Script script;
    const ThreadId other = script.builder.add_thread(100, 101, "other");
    store::CallTrack& track = script.builder.track(script.thread);
    const NameId name = script.builder.name(NameKind::scope, "request");
    track.add_unnested(name, 1000, script.now_ns = 2000, std::nullopt);
    script.builder.add_course(
        {name,
         track.last_outlier(),
         script.thread,
         {{script.thread, {1100, 1500}}, {other, {1200, 1300}}, {other, {1400, 1800}}}});
    script.save(box.path());
    Session session(box.path());
    const Session::Snapshot snapshot(session);
    const Route route =
        Routes(session).of({.name = name, .start_ns = 1000, .duration_ns = 1000, .span = true});
    QVERIFY((route.stretches == std::vector<Stretch>{{script.thread, {1100, 1400}}, {other, {1400, 1800}}}));
    QCOMPARE(route.queued_ns, 300);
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
