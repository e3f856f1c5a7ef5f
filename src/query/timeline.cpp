#include "query/timeline.hpp"

#include "query/counter_stats.hpp"
#include "store/streams/turns.hpp"

#include <bit>

namespace cs::query {
namespace {

using store::width_of;

// What can be read in a few milliseconds.
constexpr std::int64_t usual_calls = 250'000;
constexpr std::int64_t usual_rows = 8'000;

Nanos column_for(const View& view) {
  return static_cast<Nanos>(std::bit_ceil(
      static_cast<std::uint64_t>(std::max<Nanos>(view.range.length() / std::max(view.columns, 1), 1))));
}

// In a long session each column's summary lies in a page of its own. So a first look at many new columns gets
// wider ones, of one bucket each.
template <typename Cache>
Nanos affordable_column(const Cache& cache, Series series, const View& view) {
  constexpr std::int64_t most_new_columns = 160;
  const Nanos wanted_ns = column_for(view);
  if (view.effort > 1 || view.range.length() < 300 * second) return wanted_ns;
  std::int64_t new_columns = view.range.length() / wanted_ns;
  if (const auto known = cache.find({series, wanted_ns}); known != cache.end())
    new_columns -=
        std::distance(known->second.lower_bound(view.range.from), known->second.lower_bound(view.range.to));
  if (new_columns <= most_new_columns) return wanted_ns;
  int level = 0;
  while (level + 1 < store::level_count && view.range.length() / width_of(level) > 3 * most_new_columns / 2)
    ++level;
  return std::max(wanted_ns, width_of(level));
}

// Consecutive columns that have to be worked out.
template <typename Point>
struct Run {
  TimeRange range;
  Nanos column_ns;
  std::vector<std::optional<Point>> points{static_cast<std::size_t>(range.length() / column_ns)};

  [[nodiscard]] std::size_t index_at(Nanos time_ns) const {
    return static_cast<std::size_t>((time_ns - range.from) / column_ns);
  }
  [[nodiscard]] TimeRange column(std::size_t index) const {
    const Nanos from = range.from + static_cast<Nanos>(index) * column_ns;
    return {from, from + column_ns};
  }
};

std::int64_t events_in(Session& session, TimeRange range) {
  std::int64_t count = 0;
  const TimeRange whole_buckets{store::Bucket::at(range.from).range().from,
                                store::Bucket::at(range.to).range().to};
  for (const store::Bucket bucket : session.cover(whole_buckets).buckets) {
    session.for_each_summary(bucket, Measure::event_costs,
                             [&](NameId, const DurationSummary& costs) { count += costs.count; });
  }
  return count;
}

std::vector<HeatCell> heat_of(const Histogram& histogram) {
  std::vector<HeatCell> cells;
  for (const auto& [bin, count] : histogram.entries()) {
    const Histogram::Bin first = bin / HeatCell::bins * HeatCell::bins;
    if (cells.empty() || cells.back().first_bin != first) cells.push_back({first});
    cells.back().count += static_cast<float>(count);
  }
  return cells;
}

// Where a session has been thinned, a column is no narrower than what is left. Returns the width at
// `time_ns`, and the time at which that may change.
std::pair<Nanos, Nanos> column_at(const Session& session, Nanos time_ns, Nanos wanted_ns, int first_level) {
  std::pair<Nanos, Nanos> result{wanted_ns, end_of_time};
  for (const auto& [level, during] : session.thinned()) {
    if (level < first_level || width_of(level) < wanted_ns || during.to <= time_ns) continue;
    if (during.contains(time_ns)) result.first = std::max(result.first, width_of(level));
    result.second = std::min(result.second, during.contains(time_ns) ? during.to : during.from);
  }
  return result;
}

void fill_durations(Session& session, Series series, Run<DurationPoint>& run) {
  std::vector<DurationAccumulator> detail(run.column_ns < width_of(0) ? run.points.size() : 0);
  if (!detail.empty()) {
    for_each_duration(
        session, series.measure, NameId{series.id}, run.range,
        [&](NameId, const Outlier& measured) { detail[run.index_at(measured.end_ns)].add(measured); });
  }
  for (std::size_t i = 0; i < run.points.size(); ++i) {
    const DurationSummary summary =
        detail.empty() ? durations_in(session, series, run.column(i)) : detail[i].take();
    if (summary.outliers.empty()) continue;
    run.points[i] = {run.column(i),
                     summary.count,
                     summary.percentile(Percentile::p50),
                     summary.percentile(Percentile::p99),
                     summary.outliers.front(),
                     false,
                     heat_of(summary.histogram)};
  }
  for (const Fold& fold : series.measure == Measure::calls ? session.folds(run.range) : std::vector<Fold>()) {
    const Nanos end_ns = fold.during.to - 1;
    if (index_of(fold.name) != series.id || !run.range.contains(end_ns)) continue;
    std::optional<DurationPoint>& place = run.points[run.index_at(end_ns)];
    DurationPoint& point = place ? *place : place.emplace(DurationPoint{run.column(run.index_at(end_ns))});
    point.count += fold.count;
    point.folded = true;
    if (fold.max_ns.value_or(0) >= point.worst.duration_ns)
      point.worst = {fold.max_ns.value_or(0), end_ns, {}};
  }
}

// One counter's samples in each column of a run, and the time that they cover.
struct SampleColumns {
  std::vector<SampleSummary> summaries;
  std::vector<TimeRange> covered;

  SampleColumns(Session& session, CounterId id, const Run<ValuePoint>& run)
      : summaries(run.points.size()), covered(run.points.size()) {
    if (run.column_ns >= width_of(store::first_level_of(session.counter(id)))) {
      for (std::size_t i = 0; i < summaries.size(); ++i) {
        covered[i] = run.column(i).within(session.progress().range());
        summaries[i] = samples_in(session, id, run.column(i));
      }
      return;
    }
    session.for_each_sample(id, run.range, Session::Order::oldest_first, [&](const Sample& sample) {
      const std::size_t i = run.index_at(sample.time_ns);
      if (!has(i)) covered[i].from = sample.time_ns - sample.interval_ns;
      covered[i].to = sample.time_ns;
      summaries[i].add(sample);
      return true;
    });
  }

  [[nodiscard]] bool has(std::size_t i) const { return summaries[i].count + summaries[i].missing > 0; }
};

void fill_values(Session& session, const Counter& counter, Run<ValuePoint>& run) {
  const SampleColumns columns(session, counter.id, run);
  for (std::size_t i = 0; i < run.points.size(); ++i) {
    if (columns.has(i)) run.points[i] = point_of(counter, columns.summaries[i], columns.covered[i]);
  }
}

void fill_formula(Session& session, const Formulas& formulas, const Counter& formula, Run<ValuePoint>& run) {
  const std::vector<CounterId> inputs = formulas.inputs(formula);
  // Columns that are narrower than an interval would part a plotted value from the counts around it.
  if (run.column_ns < width_of(store::first_level_of(session.counter(inputs.front()))) &&
      run.column_ns <= width_of(0)) {
    if (const auto intervals = formulas.all_intervals(formula, run.range);
        intervals && intervals->size() <= run.points.size()) {
      bool each_alone = true;
      for (const Sample& sample : *intervals) {
        std::optional<ValuePoint>& point = run.points[run.index_at(sample.time_ns)];
        each_alone &= !point;
        point = point_of(formula, sample);
      }
      if (each_alone) return;
    }
  }
  std::map<CounterId, SampleColumns> columns;
  for (const CounterId id : inputs) columns.try_emplace(id, session, id, run);
  const SampleColumns& first = columns.at(inputs.front());
  for (std::size_t i = 0; i < run.points.size(); ++i) {
    if (first.has(i))
      run.points[i] =
          point_of(formulas.evaluate(formula, [&](CounterId id) { return columns.at(id).summaries[i]; }),
                   first.covered[i]);
  }
}

void fill_events(Session& session, Run<EventPoint>& run) {
  struct Seen {
    std::int64_t count = 0;
    Nanos time_ns = 0;
    std::string text;
  };
  std::vector<std::map<NameId, Seen>> columns(run.points.size());
  const auto read_rows = [&](TimeRange range) {
    session.for_each_event(range, Session::Order::oldest_first, [&](Event& event) {
      Seen& seen = columns[run.index_at(event.time_ns)][event.type];
      seen = {seen.count + 1, event.time_ns, std::move(event.text)};
      return true;
    });
  };
  if (run.column_ns < width_of(0)) read_rows(run.range);
  for (std::size_t i = 0; i < columns.size() && run.column_ns >= width_of(0); ++i) {
    const store::Cover cover = session.cover(run.column(i));
    for (const TimeRange end : cover.ends) read_rows(end.within(run.column(i)));
    for (const store::Bucket bucket : cover.buckets) {
      session.for_each_summary(bucket, Measure::event_costs, [&](NameId type, const DurationSummary& costs) {
        Seen& seen = columns[i][type];
        seen = {seen.count + costs.count + costs.unmeasured,
                costs.outliers.empty() ? bucket.range().from : costs.outliers.front().end_ns};
      });
    }
  }
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (columns[i].empty()) continue;
    // Types that appear later in a session are mostly the rarer ones, so they win ties.
    const auto rarest =
        std::min_element(columns[i].rbegin(), columns[i].rend(),
                         [](const auto& a, const auto& b) { return a.second.count < b.second.count; });
    EventPoint& point = run.points[i].emplace(
        EventPoint{run.column(i), rarest->second.time_ns, rarest->first, rarest->second.text});
    for (const auto& [type, seen] : columns[i]) point.count += seen.count;
  }
}

}  // namespace

ValuePoint point_of(const Counter& counter, const SampleSummary& samples, TimeRange during) {
  ValuePoint point{during, std::nullopt, 0, 0, samples.coverage().value_or(0), is_estimate(counter, samples)};
  if (counter.kind == CounterKind::count && samples.interval_ns > 0) {
    point.mean = samples.per_second();
    point.min = samples.min_per_second;
    point.max = samples.max_per_second;
  } else if (const std::optional<Number> mean = samples.mean()) {
    point.mean = static_cast<double>(*mean);
    point.min = static_cast<double>(samples.min);
    point.max = static_cast<double>(samples.max);
  }
  return point;
}

ValuePoint point_of(const Counter& counter, const Sample& sample) {
  SampleSummary one;
  one.add(sample);
  return point_of(counter, one, {sample.time_ns - sample.interval_ns, sample.time_ns});
}

ValuePoint point_of(const FormulaValue& value, TimeRange during) {
  return {during,
          value.value,
          value.value.value_or(0),
          value.value.value_or(0),
          value.coverage.value_or(1),
          value.estimated};
}

template <typename Point, typename Fill>
Curve<Point> Timelines::curve(Cache<Point>& cache, Series series, TimeRange range, Nanos column_ns, Fill fill,
                              int first_level) {
  constexpr std::size_t max_points = 150'000;
  std::size_t points = 0;
  for (const auto& [grid, known] : cache) points += known.size() + 1;
  if (points > max_points) cache.clear();

  Curve<Point> result{{}, column_ns};
  for (range = range.within(session_.progress().range()); !range.empty();) {
    const auto [width_ns, until_ns] = column_at(session_, range.from, column_ns, first_level);
    add_columns(cache[{series, width_ns}], range.within({0, until_ns}), width_ns, fill, result.points);
    range.from = (until_ns + width_ns - 1) / width_ns * width_ns;
  }
  return result;
}

template <typename Point, typename Fill>
void Timelines::add_columns(std::map<Nanos, std::optional<Point>>& known, TimeRange range, Nanos column_ns,
                            Fill fill, std::vector<Point>& points) {
  constexpr std::size_t max_columns = 4096;
  range.from -= range.from % column_ns;
  if (known.size() > max_columns)
    std::erase_if(known, [&](const auto& entry) { return !range.contains(entry.first); });

  // Data comes a little late, so the newest columns of a live session are worked out afresh.
  const store::Progress& progress = session_.progress();
  const Nanos settled_ns =
      progress.state == store::SessionState::recording ? progress.sealed_ns - 300 * millisecond : end_of_time;
  auto next = known.lower_bound(range.from);
  for (Nanos from = range.from; from < range.to;) {
    if (next != known.end() && next->first == from) {
      if (next->second) points.push_back(*next->second);
      from += column_ns;
      ++next;
      continue;
    }
    const Nanos to = std::min(next == known.end() ? end_of_time : next->first,
                              (range.to + column_ns - 1) / column_ns * column_ns);
    Run<Point> run{{from, to}, column_ns};
    fill(run);
    for (const std::optional<Point>& point : run.points) {
      if (point) points.push_back(*point);
      if (from + column_ns <= settled_ns) known.emplace_hint(next, from, point);
      from += column_ns;
    }
  }
}

// A turn may come seconds after it ended, into a column that had seemed to be settled.
void Timelines::forget_columns_of_new_turns() {
  const Nanos from_ns = store::first_new_turn_end(session_, latest_turn_row_);
  for (auto& [grid, known] : durations_) {
    if (is_of_turns(grid.first.measure)) known.erase(known.upper_bound(from_ns - grid.second), known.end());
  }
}

Curve<DurationPoint> Timelines::durations(Series series, const View& view) {
  if (is_of_turns(series.measure)) forget_columns_of_new_turns();
  const Nanos wanted_ns = affordable_column(durations_, series, view);
  const bool coarse =
      wanted_ns < width_of(0) && (view.effort == 1 || view.range.length() > width_of(0)) &&
      (series.measure == Measure::calls ? session_.calls_near(view.range) > usual_calls * view.effort
       : is_of_turns(series.measure)    ? store::turns_near(session_, view.range) > usual_calls * view.effort
       : series.measure == Measure::stalls
           ? session_.schedule_bytes_in(view.range) > usual_calls * view.effort
           : events_in(session_, view.range) > usual_rows * view.effort);
  auto result = curve(durations_, series, view.range, coarse ? width_of(0) : wanted_ns,
                      [&](Run<DurationPoint>& run) { fill_durations(session_, series, run); });
  result.coarse = coarse || wanted_ns > column_for(view);
  return result;
}

Curve<ValuePoint> Timelines::values(CounterId id, const View& view) {
  if (session_.formulas() != saved_formulas_) values_.clear();
  saved_formulas_ = session_.formulas();
  std::optional<Formulas> formulas;
  const Counter* counter = is_formula(id) ? formulas.emplace(session_).find(id) : &session_.counter(id);
  if (counter == nullptr) return {};
  const std::vector<CounterId> inputs = formulas ? formulas->inputs(*counter) : std::vector{id};
  if (inputs.empty()) return {{point_of(formulas->over(*counter, view.range), session_.progress().range())}};

  const int level = store::first_level_of(session_.counter(inputs.front()));
  const Nanos wanted_ns = affordable_column(values_, Series::of(Measure::samples, id), view);
  bool coarse = false;
  if (wanted_ns < width_of(level) && view.range.length() > width_of(level)) {
    std::int64_t rows = 0;
    for (const store::Bucket bucket : session_.cover(view.range, level).buckets)
      rows += session_.samples(bucket, inputs.front()).count;
    coarse = rows > usual_rows * view.effort;
  }
  auto result = curve(
      values_, Series::of(Measure::samples, id), view.range, coarse ? width_of(level) : wanted_ns,
      [&](Run<ValuePoint>& run) {
        formulas ? fill_formula(session_, *formulas, *counter, run) : fill_values(session_, *counter, run);
      },
      level);
  result.coarse = coarse || wanted_ns > column_for(view);

  const auto add_nearest = [&](TimeRange range, Session::Order order) {
    std::vector<Sample> nearest;
    session_.for_each_sample(inputs.front(), range, order, [&](const Sample& sample) {
      nearest = {sample};
      return false;
    });
    if (formulas && !nearest.empty())
      nearest = formulas->intervals(*counter, {nearest.front().time_ns, nearest.front().time_ns + 1}, 1);
    if (nearest.empty()) return;
    result.points.insert(order == Session::Order::oldest_first ? result.points.end() : result.points.begin(),
                         point_of(*counter, nearest.front()));
  };
  const Nanos column_ns = result.column_ns;
  add_nearest({0, std::max<Nanos>(view.range.from, 0) / column_ns * column_ns}, Session::Order::newest_first);
  add_nearest({(view.range.to + column_ns - 1) / column_ns * column_ns, end_of_time},
              Session::Order::oldest_first);
  return result;
}

Curve<EventPoint> Timelines::events(const View& view) {
  constexpr Series all{Measure::event_costs, Series::id_limit};
  const Nanos wanted_ns = affordable_column(events_, all, view);
  const bool coarse = wanted_ns < width_of(0) && view.range.length() > width_of(0) &&
                      events_in(session_, view.range) > usual_rows * view.effort;
  auto result = curve(events_, all, view.range, coarse ? width_of(0) : wanted_ns,
                      [&](Run<EventPoint>& run) { fill_events(session_, run); });
  result.coarse = coarse || wanted_ns > column_for(view);
  return result;
}

}  // namespace cs::query
