// Every question about a range, against brute force.
#include "query/counter_stats.hpp"
#include "query/tables.hpp"
#include "query/timeline.hpp"
#include "query/worst.hpp"
#include "support/made_session.hpp"
#include "support/property.hpp"
#include "support/sandbox.hpp"

#include <numeric>

using namespace cs;
using namespace cs::query;
using namespace cs::test;

class TestRanges : public QObject {
  Q_OBJECT

  // Its edges often fall right on a call's end, or a bucket's.
  [[nodiscard]] TimeRange any_range() const {
    const auto edge = [&] {
      const auto time_ns = any_in<Nanos>(0, made_.end_ns + 1000);
      const int kind = any_in(0, 4);
      return kind == 0   ? made_.calls[any_in<std::size_t>(0, made_.calls.size())].end_ns() + any_in(0, 2)
             : kind == 1 ? store::Bucket::at(time_ns).range().from
                         : time_ns;
    };
    const Nanos a = edge();
    const Nanos b = any_in(0, 6) == 0 ? end_of_time : edge();
    return {std::min(a, b), std::max(a, b) + (a == b ? 1 : 0)};
  }

  [[nodiscard]] std::vector<Call> calls_in(TimeRange range, std::optional<NameId> name) const {
    std::vector<Call> calls;
    std::copy_if(made_.calls.begin(), made_.calls.end(), std::back_inserter(calls), [&](const Call& call) {
      return range.contains(call.end_ns()) && call.name == name.value_or(call.name);
    });
    return calls;
  }

  static NameId any_scope() { return NameId{any_in(0U, MadeSession::scope_count)}; }

  Sandbox box_;
  MadeSession made_;
  std::optional<Session> session_;
  std::optional<Session::Snapshot> snapshot_;

 private Q_SLOTS:
  void initTestCase_data() {
    QTest::addColumn<qint64>("longest_pause_ns");
    QTest::addColumn<bool>("finished");
    QTest::newRow("dense") << qint64{2 * millisecond} << true;
    QTest::newRow("hours long") << qint64{60 * second} << true;
    QTest::newRow("cut off") << qint64{50 * millisecond} << false;
  }

  void init() {
    QFETCH_GLOBAL(qint64, longest_pause_ns);
    QFETCH_GLOBAL(bool, finished);
    made_ = make_session(box_.path(), {7, 8000, longest_pause_ns, finished});
    snapshot_.emplace(session_.emplace(box_.path()));
  }

  void cleanup() {
    snapshot_.reset();
    session_.reset();
  }

  void scope_statistics_are_exact() {
    QVERIFY(holds([&] {
      const TimeRange range = any_range();
      const NameId name = any_scope();
      const ScopeStats stats = scope_stats(*session_, range)[name];
      std::vector<Nanos> durations;
      Nanos self_ns = 0;
      Nanos busy_ns = 0;
      for (const Call& call : calls_in(range, name)) {
        durations.push_back(call.duration_ns);
        self_ns += call.self_ns;
        busy_ns += call.recursive ? 0 : call.duration_ns;
      }
      std::sort(durations.begin(), durations.end());
      RC_ASSERT(stats.count() == std::ssize(durations));
      RC_ASSERT(stats.total_ns() == std::accumulate(durations.begin(), durations.end(), Nanos{0}));
      RC_ASSERT(stats.self_ns() == self_ns && stats.busy_ns() == busy_ns);
      RC_ASSERT((durations.empty()
                     ? !stats.min_ns() && !stats.max_ns()
                     : stats.min_ns() == durations.front() && stats.max_ns() == durations.back()));
      const Nanos median = durations.empty() ? 0 : durations[(durations.size() - 1) / 2];
      RC_ASSERT(std::abs(stats.detailed.percentile(Percentile::p50).value_or(0) - median) * 100 <= median);
    }));
  }

  void the_worst_calls_are_the_slowest() {
    QVERIFY(holds([&] {
      const TimeRange range = any_range();
      const auto name = any_in(0, 2) == 0 ? std::optional(any_scope()) : std::nullopt;
      const auto limit = any_in<std::size_t>(1, 200);
      std::vector<WorstCall> expected;
      for (const Call& call : calls_in(range, name))
        expected.push_back({call.name, {call.duration_ns, call.end_ns(), call.thread}});
      std::sort(expected.begin(), expected.end(),
                [](const WorstCall& a, const WorstCall& b) { return slower(a.outlier, b.outlier); });
      expected.resize(std::min(expected.size(), limit));
      RC_ASSERT(worst_calls(*session_, Measure::calls, name, range, limit) == expected);
    }));
  }

  void the_calls_table_lists_each_call_once() {
    const Table table = answer(*session_, "calls");
    QCOMPARE(table.rows.size(), made_.calls.size());
    for (std::size_t row = 0; row < table.rows.size(); ++row) {
      QVERIFY(table.at(row, "start_ns") == Cell(made_.calls[row].start_ns) &&
              table.at(row, "duration_ns") == Cell(made_.calls[row].duration_ns) &&
              table.at(row, "depth") == Cell(std::int64_t{made_.calls[row].depth}));
    }
  }

  void an_events_cost_runs_from_its_type_and_its_step_from_its_thread() {
    QVERIFY(holds([&] {
      const TimeRange range = any_range();
      std::optional<Nanos> last_tick;
      std::map<ThreadId, Nanos> last_of_thread;
      std::array<Nanos, 3> expected{};
      for (const Event& event : made_.events) {
        if (event.type == MadeSession::tick && range.contains(event.time_ns)) {
          expected = {expected[0] + 1, expected[1] + event.time_ns - last_tick.value_or(event.time_ns),
                      expected[2] + event.time_ns -
                          last_of_thread.try_emplace(event.thread, event.time_ns).first->second};
        }
        if (event.type == MadeSession::tick) last_tick = event.time_ns;
        last_of_thread[event.thread] = event.time_ns;
      }
      const EventTypeStats stats = event_type_stats(*session_, range)[MadeSession::tick];
      RC_ASSERT((std::array{stats.count(), stats.costs.total_ns, stats.steps.total_ns} == expected));
    }));
  }

  void counter_totals_and_highest_samples_are_exact() {
    QVERIFY(holds([&] {
      const TimeRange range = any_range();
      const CounterId counter{any_in(0U, 2U)};
      std::vector<Number> values;
      for (const Sample& sample : made_.samples) {
        if (sample.counter == counter && range.contains(sample.time_ns))
          values.push_back(sample.value.value());
      }
      const SampleSummary summary = samples_in(*session_, counter, range);
      RC_ASSERT(summary.count == std::ssize(values) &&
                summary.sum == std::accumulate(values.begin(), values.end(), Number{0}));
      std::sort(values.rbegin(), values.rend());
      values.resize(std::min<std::size_t>(values.size(), 5));
      std::vector<Number> highest;
      for (const Sample& sample : highest_samples(*session_, counter, range, 5))
        highest.push_back(sample.value.value());
      RC_ASSERT(highest == values);
    }));
  }

  void every_column_of_a_timeline_shows_its_worst_call_at_any_zoom() {
    Timelines timelines(*session_);
    QVERIFY(holds([&] {
      const View view{any_range().within(session_->progress().range()), any_in(2, 300)};
      const NameId name = any_scope();
      const Curve<DurationPoint> track = timelines.durations(Series::of(Measure::calls, name), view);
      RC_ASSERT(std::ssize(track.points) <= 2 * view.columns + 2);
      std::size_t in_view = 0;
      for (const DurationPoint& point : track.points) {
        const std::vector<Call> calls = calls_in(point.during, name);
        RC_ASSERT(point.count == std::ssize(calls));
        RC_ASSERT(point.worst.duration_ns ==
                  std::max_element(calls.begin(), calls.end(), [](const Call& a, const Call& b) {
                    return a.duration_ns < b.duration_ns;
                  })->duration_ns);
        in_view += calls_in(point.during.within(view.range), name).size();
      }
      RC_ASSERT(in_view == calls_in(view.range, name).size());
    }));
  }
};

QTEST_GUILESS_MAIN(TestRanges)
#include "test_ranges.moc"
