#include "query/distribution.hpp"

#include "query/axis.hpp"
#include "query/counter_stats.hpp"
#include "query/formulas.hpp"
#include "query/tail_tables.hpp"

#include <set>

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

WorstCall listed(const Call& call) { return {call.name, {call.duration_ns, call.end_ns(), call.thread}}; }

std::vector<WorstCall> picked_calls(Session& session, const Subject& subject, TimeRange range, Bins bins) {
  std::vector<WorstCall> calls;
  for (const FoundCall& found : pick_calls(session, subject.series(), range, bins, {picked_rows}))
    calls.push_back(listed(found.call));
  return calls;
}

// Returns the calls to list.
std::vector<WorstCall> decode_by_tag(Session& session, TagCache& cache, const DistributionRequest& request,
                                     const DecodablePart& part, std::vector<SplitPart>& parts) {
  const NameId scope = request.subject.name_id();
  std::vector<SplitPart> plan(1);
  if (request.split_key) {
    const TagAnalysis& analysis = cache.analysis(session, scope, part.range);
    if (analysis.scopes.contains(scope)) plan = plan_split(analysis.scopes.at(scope), *request.split_key);
  }
  Splitter splitter(session, std::move(plan));

  // The calls that --max-size keeps around the worst can be listed, but they would skew the histogram.
  const std::vector<TimeRange> unthinned = unthinned_parts(session, part.range);
  const auto comes_first = [&](const WorstCall& a, const WorstCall& b) {
    return request.picked ? a.outlier.end_ns < b.outlier.end_ns : slower(a.outlier, b.outlier);
  };
  std::multiset<WorstCall, decltype(comes_first)> calls(comes_first);
  const std::size_t most_rows = request.picked ? picked_rows : worst_rows;
  for_each_call_where(session, part.range, {{}, request.tags}, [&](const Call& call, CallPlace place) {
    if (call.name != scope) return;
    const bool is_counted =
        std::ranges::any_of(unthinned, [&](TimeRange range) { return range.contains(call.end_ns()); });
    if (is_counted) splitter.add(call, place);
    if (request.picked && !(is_counted && request.picked->hold(call.duration_ns))) return;
    if (calls.size() == most_rows && !comes_first(listed(call), *calls.rbegin())) return;
    calls.insert(listed(call));
    if (calls.size() > most_rows) calls.erase(std::prev(calls.end()));
  });
  if (!request.picked) {
    // With no filter, the summaries know more of the thinned calls than their tags do.
    for (const WorstCall& call :
         request.tags.empty()
             ? worst_calls(session, Measure::calls, scope, widen(session, part.range), most_rows)
             : thinned_worst_calls_where(session, scope, part.range, {{}, request.tags})) {
      if (std::ranges::count(calls, call) == 0) calls.insert(call);
      if (calls.size() > most_rows) calls.erase(std::prev(calls.end()));
    }
  }
  parts = splitter.take();
  return {calls.begin(), calls.end()};
}

// Replaces the shape with that of the calls that pass the filter, and splits it. Returns the calls to list.
std::vector<WorstCall> read_by_tag(Session& session, TagCache& cache, const DistributionRequest& request,
                                   Distribution& result) {
  const NameId scope = request.subject.name_id();
  const CallFilter filter{{}, request.tags};
  const bool subtotals_do = !request.split_key && !request.picked &&
                            calls_to_decode(session, request.range, filter, scope) <= most_calls_by_tag;
  const DecodablePart part = subtotals_do ? decodable_part(session, scope, request.range, std::nullopt)
                                          : decodable_part(session, scope, request.range);
  std::vector<SplitPart> parts;
  if (subtotals_do) parts.push_back({.calls = durations_where(session, scope, part.range, filter)});
  std::vector<WorstCall> calls = subtotals_do
                                     ? worst_calls_where(session, scope, part.range, filter, worst_rows)
                                     : decode_by_tag(session, cache, request, part, parts);
  DurationSummary all;
  for (const SplitPart& one : parts) all.merge(one.calls);
  take_shape(all, result);
  result.worst = all.max();
  for (const TimeRange range : unthinned_parts(session, part.range))
    result.examined += durations_in(session, request.subject.series(), range).count;
  if (result.examined > 0) {
    result.why_empty = "No call of this scope in this range passes the filter";
  } else if (!part.notices.empty()) {
    result.why_empty = "No part of this range still has all its calls";
  }
  result.tags = request.tags;
  result.split_key = request.split_key;
  if (request.split_key) result.parts = std::move(parts);
  result.notices = part.notices;
  result.folded = 0;  // The notices count the folded calls, since nobody knows how many of them would pass.
  return calls;
}

void add_calls(Session& session, TagCache& cache, const DistributionRequest& request, TimeRange widened,
               Distribution& result) {
  const Subject& subject = request.subject;
  const bool by_tag = subject.kind == Subject::Kind::scope && (!request.tags.empty() || request.split_key);
  std::vector<WorstCall> calls = worst_calls(session, subject.series().measure, subject.name_id(), widened,
                                             request.picked || by_tag ? 1 : worst_rows);
  if (!calls.empty()) result.worst = calls.front().outlier.duration_ns;
  result.overall = {result.p50, result.p99, result.worst};
  if (by_tag) {
    calls = read_by_tag(session, cache, request, result);
  } else if (request.picked) {
    calls = picked_calls(session, subject, widened, *request.picked);
  }
  std::ranges::stable_sort(calls, slower, &WorstCall::outlier);
  Explainer explainer(session, cache.suspects());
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
  result.overall.p50 = result.p50;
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

Distribution read_distribution(Session& session, TagCache& cache, const DistributionRequest& request) {
  const Subject& subject = request.subject;
  const TimeRange range = widen(session, request.range);
  if (!subject.is_timed()) {
    Distribution result{.subject = subject};
    read_samples(session, subject, range, result);
    return result;
  }
  Distribution result = read_shape(session, subject, range);
  result.picked = request.picked;
  if (Axis::of(session).is_time()) add_calls(session, cache, request, range, result);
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
