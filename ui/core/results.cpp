#include "core/results.hpp"

#include "query/counter_stats.hpp"
#include "query/formulas.hpp"
#include "store/schema.hpp"

namespace cs::ui {
namespace {

template <typename Item, typename Id>
const Item& at_or_empty(const std::vector<Item>& items, Id id) {
  static const Item empty{};
  return index_of(id) < items.size() ? items[index_of(id)] : empty;
}

// With no times there are no rates, so a count is given for each dispatch or report, like a gauge.
void undo_rate(store::Session& session, CounterId id, std::span<query::ValuePoint> points) {
  const query::Axis axis = query::Axis::of(session);
  if (axis.is_time() || query::is_formula(id) || session.counter(id).kind != CounterKind::count) return;
  for (query::ValuePoint& point : points) {
    if (point.mean) *point.mean *= to_seconds(axis.step_ns());
    point.min *= to_seconds(axis.step_ns());
    point.max *= to_seconds(axis.step_ns());
  }
}

query::Track<query::ValuePoint> read_values(store::Session& session, query::Timelines& timelines,
                                            CounterId id, const query::View& view) {
  query::Track<query::ValuePoint> track = timelines.values(id, view);
  undo_rate(session, id, track.points);
  return track;
}

std::vector<InstanceTrack> read_instances(store::Session& session, query::Timelines& timelines,
                                          CounterId whole, query::View view) {
  view.columns /= 3;
  const TimeRange around{std::max<Nanos>(view.range.from - second, 0), view.range.to + second};
  std::vector<std::pair<Number, CounterId>> busiest;
  for (const CounterId id : query::instances_of(session, whole)) {
    if (const SampleSummary samples = query::samples_in(session, id, around); samples.count > 0)
      busiest.emplace_back(-samples.sum, id);
  }
  std::sort(busiest.begin(), busiest.end());
  std::map<CounterId, InstanceTrack> in_order;
  for (const auto& [sum, id] : std::span(busiest).first(std::min(busiest.size(), InstanceTrack::most)))
    in_order[id] = {session.counter(id).instance, read_values(session, timelines, id, view)};
  std::vector<InstanceTrack> tracks;
  tracks.reserve(in_order.size());
  for (auto& [id, track] : in_order) tracks.push_back(std::move(track));
  return tracks;
}

// Where the range lies between two samples, a count's next one covers it, and a gauge's last one still
// stands.
SampleSummary samples_for(store::Session& session, const Counter& counter, TimeRange range, bool latest) {
  const bool counts = counter.kind != CounterKind::gauge;
  SampleSummary samples = latest && !counts ? SampleSummary() : query::samples_in(session, counter.id, range);
  if (samples.count + samples.missing > 0) return samples;
  using Order = store::Session::Order;
  session.for_each_sample(counter.id, counts ? TimeRange{range.to, end_of_time} : TimeRange{0, range.to},
                          counts ? Order::oldest_first : Order::newest_first, [&](const Sample& sample) {
                            if (sample.time_ns - sample.interval_ns < range.to) samples.add(sample);
                            return false;
                          });
  return samples;
}

}  // namespace

store::Series Subject::series() const {
  return {kind == Kind::counter ? store::Measure::samples : store::measure_of(static_cast<NameKind>(kind)),
          id};
}

std::optional<Subject> Outline::find(Subject::Kind kind, std::string_view name) const {
  for (const Counter& known : counters) {
    if (kind == Subject::Kind::counter && known.name == name) return Subject::of(known);
  }
  for (const Name& known : definitions->names) {
    if (index_of(known.kind) == index_of(kind) && known.text == name) return Subject::of(known);
  }
  return std::nullopt;
}

bool Outline::has(NameKind kind) const {
  return std::any_of(definitions->names.begin(), definitions->names.end(),
                     [kind](const Name& name) { return name.kind == kind; });
}

const Counter& Outline::counter(CounterId id) const {
  return at_or_empty(counters, std::find_if(counters.begin(), counters.end(), [id](const Counter& known) {
                                 return known.id == id;
                               }) - counters.begin());
}

const Name& Outline::name(NameId id) const { return at_or_empty(definitions->names, id); }
const Thread& Outline::thread(ThreadId id) const { return at_or_empty(definitions->threads, id); }

std::size_t Outline::rank_of(CounterId id) const {
  return static_cast<std::size_t>(std::count_if(counters.begin(), counters.end(), [id](const Counter& known) {
    return known.id < id && known.problem.empty();
  }));
}

std::vector<formula::Budget> Outline::budgets_of(const Subject& subject) const {
  std::vector<formula::Budget> found;
  std::copy_if(budgets.begin(), budgets.end(), std::back_inserter(found), [&](const formula::Budget& budget) {
    if (subject.kind != Subject::Kind::counter) {
      const bool is_statistic = std::find(formula::statistics.begin(), formula::statistics.end(),
                                          budget.figure) != formula::statistics.end();
      return subject.kind == Subject::Kind::scope && budget.scope == subject.name && budget.is_time &&
             is_statistic;
    }
    // A count's budget is on its total, and its lane shows a rate.
    return !budget.scope && budget.figure == subject.name &&
           counter(CounterId{subject.id}).kind != CounterKind::count;
  });
  return found;
}

Outline read_outline(store::Session& session, const std::shared_ptr<const Definitions>& known) {
  Outline outline{query::digest_of(session), known};
  if (known->version != session.definitions_version()) {
    Definitions fresh{session.definitions_version(), session.names(), session.threads()};
    for (const Counter& counter : session.counters()) {
      if (counter.whole && !counter.scope) fresh.with_instances.insert(*counter.whole);
    }
    outline.definitions = std::make_shared<Definitions>(std::move(fresh));
  }
  std::copy_if(session.counters().begin(), session.counters().end(), std::back_inserter(outline.counters),
               [](const Counter& counter) { return counter.is_listed(); });
  const query::Formulas formulas(session);
  outline.counters.insert(outline.counters.end(), formulas.counters().begin(), formulas.counters().end());
  outline.bookmarks = session.bookmarks();
  for (const std::string& text : session.budgets()) outline.budgets.push_back(formula::parse_budget(text));
  outline.pauses = session.gaps(Gap::Kind::pause);
  for (const store::Thinned& part : session.thinned()) {
    if (part.level == 0) outline.thinned.push_back(part.during);
  }
  outline.hanging = query::hanging_calls(session);
  outline.whole_machine = session.info(store::info_key::target) == Cell("machine");
  outline.launched = session.info(store::info_key::target) == Cell("launched");
  for (Counter& counter : outline.counters) {
    if (counter.kind == CounterKind::count && !outline.digest.axis.is_time())
      counter.kind = CounterKind::gauge;
  }
  return outline;
}

TimelineData read_timeline(store::Session& session, query::Timelines& timelines,
                           const TimelineRequest& request) {
  TimelineData data{request.view.range};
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
  data.coarse = data.durations.coarse || data.percentiles.coarse || data.events.coarse;
  for (const CounterId counter : request.counters)
    data.coarse |= (data.values[counter] = read_values(session, timelines, counter, request.view)).coarse;
  for (const CounterId counter : request.by_instance)
    data.instances[counter] = read_instances(session, timelines, counter, request.view);
  return data;
}

TableData read_table(store::Session& session, const TableRequest& request, TimeRange range,
                     const std::optional<Subject>& timed) {
  constexpr std::int64_t most_calls = 20'000'000;
  TableData data;
  const auto limit = static_cast<std::size_t>(request.page.whole_up_to);
  if (request.name == "events" && !request.filter.empty()) {
    data.table = query::newest_events(session, range, request.filter, limit);
    if (data.table.rows.size() == limit)
      data.notices.push_back(
          fmt::format("these are the newest {} that match; an export has them all", limit));
  } else if (request.name == "events" || request.name == "calls") {
    const store::Session::Snapshot snapshot(session);
    if (query::is_thinned(session, range)) data.notices.emplace_back("--max-size has dropped the older ones");
    if (request.name == "events") return {query::page_of_events(session, range, request.page), data.notices};
    if (!timed || timed->kind != Subject::Kind::scope) return {{Table(query::call_columns())}};
    if (query::folded_in(session, NameId{timed->id}, range) > 0)
      data.notices.emplace_back("folded calls are not listed");
    return {query::page_of_calls(session, NameId{timed->id}, range, request.page), data.notices};
  } else {
    data.notices = query::answer(session, request.name,
                                 {.range = request.name == "bookmarks" ? TimeRange() : range,
                                  .threads = request.threads,
                                  .most_calls = most_calls},
                                 data.table);
  }
  return data;
}

std::map<CounterId, query::ValuePoint> read_counters(store::Session& session, TimeRange range, bool latest) {
  std::map<CounterId, query::ValuePoint> readings;
  range = session.thinned().empty() ? range : query::widen(session, range);
  for (const Counter& counter : session.counters()) {
    if (!counter.is_listed()) continue;
    query::ValuePoint& reading = readings[counter.id] =
        query::point_of(counter, samples_for(session, counter, range, latest), range);
    undo_rate(session, counter.id, {&reading, 1});
  }
  const query::Formulas formulas(session);
  for (const Counter& formula : formulas.counters()) {
    query::FormulaValue value = formulas.over(formula, range);
    if (!value.value)
      value = formulas.evaluate(
          formula, [&](CounterId id) { return samples_for(session, session.counter(id), range, latest); });
    readings[formula.id] = query::point_of(value, range);
  }
  return readings;
}

std::optional<Subject> first_subject(store::Session& session) {
  for (const NameKind kind : {NameKind::scope, NameKind::stall}) {
    if (const std::optional<NameId> name =
            query::Axis::of(session).is_time() ? query::leading_scope(session, kind) : std::nullopt)
      return Subject::of(session.name(*name));
  }
  for (const Counter& counter : session.counters()) {
    if (counter.problem.empty() && counter.is_listed()) return Subject::of(counter);
  }
  return std::nullopt;
}

}  // namespace cs::ui
