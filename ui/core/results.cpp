#include "core/results.hpp"

#include "query/counter_stats.hpp"
#include "query/tables.hpp"

#include <cmath>

namespace cs::ui {
namespace {

using store::Measure;

constexpr std::size_t worst_rows = 20;

void read_durations(store::Session& session, const Subject& subject, TimeRange range, Distribution& result) {
  range = query::widen(session, range);
  const DurationSummary summary = query::durations_in(session, subject.series(), range);
  result.histogram = summary.histogram;
  result.unit = "ns";
  result.p50 = summary.percentile(Percentile::p50);
  result.p99 = summary.percentile(Percentile::p99);
  result.p999 = summary.percentile(Percentile::p999);
  result.worst_rows = query::answer(
      session, "worst",
      {.range = range,
       .name = subject.name,
       .limit = worst_rows,
       .name_kind = subject.kind == Subject::Kind::scope ? NameKind::scope : NameKind::event_type});
  if (!result.worst_rows.rows.empty()) result.worst = number_in(result.worst_rows.at(0, "duration_ns"));
  for (const Fold& fold : session.folds(range))
    result.folded += index_of(fold.name) == subject.id ? fold.count : 0;
  result.why_empty = result.folded > 0                      ? "Every call in this range was folded"
                     : subject.kind == Subject::Kind::scope ? "No call ended in this range"
                                                            : "A cost needs two events of a type";
}

void read_samples(store::Session& session, const Subject& subject, TimeRange range, Distribution& result) {
  const Counter& counter = session.counter(CounterId{subject.id});
  const SampleSummary summary = query::samples_in(session, counter.id, range);
  result.histogram = summary.histogram;
  result.unit = counter.unit;
  result.estimated = summary.estimated();
  result.p50 = summary.percentile(Percentile::p50);
  result.p99 = summary.percentile(Percentile::p99);
  result.p999 = summary.percentile(Percentile::p999);
  if (summary.count > 0) result.worst = static_cast<double>(summary.max);
  result.why_empty = query::status_of(counter, summary);
  result.worst_rows = Table({{"name", Style::text},
                             {"start_ns", Style::time},
                             {"duration_ns", Style::duration},
                             {"value", Style::row_unit},
                             {"unit", Style::text}});
  for (const Sample& sample : query::highest_samples(session, counter.id, range, worst_rows)) {
    result.worst_rows.add({counter.name, sample.time_ns - sample.interval_ns, sample.interval_ns,
                           cell(sample.value), cell_unless_empty(counter.unit)});
  }
}

}  // namespace

store::Series Subject::series() const {
  return {kind == Kind::scope        ? Measure::calls
          : kind == Kind::event_type ? Measure::event_costs
                                     : Measure::samples,
          id};
}

std::optional<Subject> Outline::find(Subject::Kind kind, std::string_view name) const {
  if (kind == Subject::Kind::counter) {
    for (const Counter& counter : counters) {
      if (counter.name == name && !counter.whole) return Subject{kind, index_of(counter.id), counter.name};
    }
    return std::nullopt;
  }
  for (const Name& known : *names) {
    if (known.text == name && (known.kind == NameKind::scope) == (kind == Subject::Kind::scope))
      return Subject{kind, index_of(known.id), known.text};
  }
  return std::nullopt;
}

bool Outline::has(NameKind kind) const {
  return std::any_of(names->begin(), names->end(), [kind](const Name& name) { return name.kind == kind; });
}

Outline read_outline(store::Session& session, const Outline& previous) {
  const bool same_names = previous.names->size() == session.names().size();
  return {query::digest_of(session),
          same_names ? previous.names : std::make_shared<std::vector<Name>>(session.names()),
          session.counters()};
}

TimelineData read_timeline(query::Timelines& timelines, const TimelineRequest& request) {
  TimelineData data;
  if (request.timed) {
    data.durations = timelines.durations(request.timed->series(), request.view);
    std::int64_t calls = 0;
    for (const query::DurationPoint& point : data.durations.points) calls += point.count;
    constexpr std::int64_t calls_for_a_p99 = 300;
    constexpr std::int64_t fewest_columns = 24;
    query::View wider = request.view;
    wider.columns = static_cast<int>(
        std::min<std::int64_t>(std::max(calls / calls_for_a_p99, fewest_columns), wider.columns));
    data.percentiles = timelines.durations(request.timed->series(), wider);
  }
  data.events = timelines.events(request.view);
  data.coarse = data.durations.coarse || data.events.coarse;
  for (const CounterId counter : request.counters)
    data.coarse |= (data.values[counter] = timelines.values(counter, request.view)).coarse;
  return data;
}

Distribution read_distribution(store::Session& session, const Subject& subject, TimeRange range) {
  Distribution result;
  result.subject = subject;
  (subject.kind == Subject::Kind::counter ? read_samples : read_durations)(session, subject, range, result);
  return result;
}

std::map<CounterId, query::ValuePoint> read_counters(store::Session& session, TimeRange range) {
  std::map<CounterId, query::ValuePoint> readings;
  for (const Counter& counter : session.counters()) {
    if (counter.whole) continue;
    SampleSummary samples = query::samples_in(session, counter.id, range);
    if (samples.count + samples.missing == 0) {
      // The range lies between two samples: a count's next one covers it, and a gauge's last one still
      // stands.
      const bool counts = counter.kind != CounterKind::gauge;
      using Order = store::Session::Order;
      session.for_each_sample(counter.id,
                              counts ? TimeRange{range.to, end_of_time} : TimeRange{0, range.from},
                              counts ? Order::oldest_first : Order::newest_first, [&](const Sample& sample) {
                                if (sample.time_ns - sample.interval_ns < range.to) samples.add(sample);
                                return false;
                              });
    }
    readings[counter.id] = query::point_of(counter, samples, range);
  }
  return readings;
}

std::optional<Subject> first_subject(store::Session& session) {
  if (const std::optional<NameId> scope = query::leading_scope(session))
    return Subject{Subject::Kind::scope, index_of(*scope), session.name(*scope).text};
  for (const Counter& counter : session.counters()) {
    if (counter.problem.empty()) return Subject{Subject::Kind::counter, index_of(counter.id), counter.name};
  }
  return std::nullopt;
}

Table histogram_table(const Distribution& distribution) {
  const bool timed = distribution.subject && distribution.subject->kind != Subject::Kind::counter;
  Table table({{timed ? "low_ns" : "low"}, {timed ? "high_ns" : "high"}, {"count"}});
  const auto edge = [timed](double value) {
    return cell(std::optional<Number>(timed ? std::ceil(value) : value));
  };
  for (const auto& [bin, count] : distribution.histogram.entries()) {
    table.add({edge(Histogram::low_edge(bin)), edge(Histogram::high_edge(bin)), count});
  }
  return table;
}

}  // namespace cs::ui
