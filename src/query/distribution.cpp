#include "query/distribution.hpp"

#include "query/axis.hpp"
#include "query/counter_stats.hpp"
#include "query/formulas.hpp"
#include "query/tail_tables.hpp"

namespace cs::query {
namespace {

constexpr std::size_t worst_rows = 20;
constexpr std::size_t picked_rows = 100;

template <typename Summary>
void take_shape(const Summary& summary, Distribution& result) {
  result.histogram = summary.histogram;
  result.p50 = summary.percentile(Percentile::p50);
  result.p99 = summary.percentile(Percentile::p99);
  result.p999 = summary.percentile(Percentile::p999);
}

void add_calls(Session& session, const Subject& subject, TimeRange range, Distribution& result) {
  const Series series = subject.series();
  std::vector<WorstCall> calls =
      worst_calls(session, series.measure, subject.name_id(), range, result.picked ? 1 : worst_rows);
  if (!calls.empty()) result.worst = calls.front().outlier.duration_ns;
  if (result.picked) {
    calls.clear();
    for (const auto& [call, counts, place] :
         pick_calls(session, series, range, *result.picked, {picked_rows}))
      calls.push_back({call.name, {call.duration_ns, call.end_ns(), call.thread}});
    std::sort(calls.begin(), calls.end(),
              [](const auto& a, const auto& b) { return slower(a.outlier, b.outlier); });
  }
  Explainer explainer(session);
  for (const WorstCall& call : calls) result.calls.emplace_back(explainer.explain(call)).inside = {};
  result.worst_rows = worst_table(session, result.calls);
}

void read_samples(Session& session, const Subject& subject, TimeRange range, Distribution& result) {
  const CounterId id = subject.counter_id();
  SampleSummary summary;
  std::vector<Sample>& highest = result.highest;
  if (is_formula(id)) {
    const Formulas formulas(session);
    const Counter* formula = formulas.find(id);
    if (formula == nullptr) return;
    const std::optional<std::vector<Sample>> intervals = formulas.all_intervals(*formula, range);
    result.why_empty =
        intervals ? formulas.status(*formula, {}, range) : "A shorter range shows a formula's intervals";
    for (const Sample& sample : intervals.value_or(std::vector<Sample>())) {
      summary.add(sample);
      if (sample.value) highest.push_back(sample);
    }
    std::stable_sort(highest.begin(), highest.end(),
                     [](const Sample& a, const Sample& b) { return a.value > b.value; });
    highest.resize(std::min(highest.size(), worst_rows));
  } else {
    summary = samples_in(session, id, range);
    highest = highest_samples(session, id, range, worst_rows);
    result.unit = session.counter(id).unit;
    result.why_empty = status_of(session.counter(id), summary);
  }
  take_shape(summary, result);
  result.estimated = summary.estimated();
  if (summary.count > 0) result.worst = static_cast<double>(summary.max);
  result.worst_rows = Table({{"name", Style::text},
                             {"start_ns", Style::time},
                             {"duration_ns", Style::duration},
                             {"value", Style::row_unit},
                             {"unit", Style::text}});
  for (const Sample& sample : highest) {
    result.worst_rows.add({subject.name, sample.time_ns - sample.interval_ns, sample.interval_ns,
                           cell(sample.value), cell_unless_empty(result.unit)});
  }
}

}  // namespace

Distribution read_shape(Session& session, const Subject& subject, TimeRange range) {
  Distribution result{.subject = subject, .unit = "ns", .why_empty = "The imported file has no times"};
  if (!Axis::of(session).is_time()) return result;
  const DurationSummary summary = durations_in(session, subject.series(), range);
  take_shape(summary, result);
  result.worst = summary.max();
  result.folded = folded_in(session, subject.name_id(), range);
  result.why_empty = result.folded > 0                           ? "Every call in this range was folded"
                     : subject.kind == Subject::Kind::event_type ? "A cost needs two events of a type"
                                                                 : "None ended in this range";
  return result;
}

Distribution read_distribution(Session& session, const Subject& subject, TimeRange range,
                               std::optional<Bins> picked) {
  range = widen(session, range);
  if (!subject.is_timed()) {
    Distribution result{.subject = subject};
    read_samples(session, subject, range, result);
    return result;
  }
  Distribution result = read_shape(session, subject, range);
  result.picked = picked;
  if (Axis::of(session).is_time()) add_calls(session, subject, range, result);
  return result;
}

Table histogram_table(const Distribution& distribution) {
  if (distribution.is_timed()) return histogram_table(distribution.histogram);
  Table table({{"low"}, {"high"}, {"count"}});
  for (const auto& [bin, count] : distribution.histogram.entries())
    table.add({Histogram::low_edge(bin), Histogram::high_edge(bin), count});
  return table;
}

}  // namespace cs::query
