#include "query/durations.hpp"

#include "store/streams/turns.hpp"
#include "store/summariser.hpp"

namespace cs::query {
namespace {

std::optional<Nanos> duration_of(const Event& event, Measure measure) {
  return measure == Measure::event_costs ? event.cost_ns : event.step_ns;
}

// Summarises the detail in a cover's ends, and calls `add(NameId, const DurationSummary&)` for each name.
template <typename Add>
void summarise_ends(Session& session, const store::Cover& cover, Measure measure, std::optional<NameId> only,
                    Add add) {
  store::Summariser summariser;
  const auto accumulator = [&](NameId name) -> DurationAccumulator& {
    return summariser[index_of(name) < session.names().size() ? name : session.name(name).id];
  };
  for (const TimeRange end : cover.ends) {
    if (measure == Measure::calls) {
      session.for_each_call(end, [&](const Call& call) {
        if (!only || call.name == *only) accumulator(call.name).add(call);
      });
    } else if (measure == Measure::stalls || is_of_turns(measure)) {
      for_each_duration(session, measure, only, end,
                        [&](NameId name, const Outlier& measured) { accumulator(name).add(measured); });
    } else {
      session.for_each_event(end, Session::Order::oldest_first, [&](const Event& event) {
        if (only && event.type != *only) return true;
        const std::optional<Nanos> duration_ns = duration_of(event, measure);
        duration_ns ? accumulator(event.type).add(Outlier{*duration_ns, event.time_ns, event.thread})
                    : accumulator(event.type).add_unmeasured();
        return true;
      });
    }
  }
  summariser.take_each(add);
}

template <typename Add>
void summarise_all(Session& session, Measure measure, TimeRange range, Add add) {
  const store::Cover cover = session.cover(range);
  for (const store::Bucket bucket : cover.buckets) session.for_each_summary(bucket, measure, add);
  summarise_ends(session, cover, measure, std::nullopt, add);
}

}  // namespace

std::optional<Nanos> ScopeStats::busy_ns() const {
  if (folded.count > 0 && detailed.recursive_ns > 0) return std::nullopt;
  return total_ns() - detailed.recursive_ns;
}

std::optional<double> ScopeStats::mean_ns() const {
  if (count() == 0) return std::nullopt;
  return static_cast<double>(total_ns()) / static_cast<double>(count());
}

std::optional<Nanos> ScopeStats::min_ns() const { return lesser(detailed.min(), folded.min_ns); }

std::optional<Nanos> ScopeStats::max_ns() const { return std::max(detailed.max(), folded.max_ns); }

TimeRange widen(Session& session, TimeRange range) {
  for (TimeRange before{0, 0}; !range.empty() && range != before;) {
    before = range;
    // Folds may overlap in a chain, and one pass over them widens the range past the whole chain.
    if (!session.folds({range.from, range.from + 1}).empty()) {
      const std::vector<Fold> folds = session.folds({0, range.from + 1});
      for (auto fold = folds.rbegin(); fold != folds.rend() && fold->during.to > range.from; ++fold)
        range.from = std::min(range.from, fold->during.from);
    }
    if (!session.folds({range.to - 1, range.to}).empty()) {
      std::vector<Fold> folds = session.folds({range.to - 1, end_of_time});
      std::sort(folds.begin(), folds.end(),
                [](const Fold& a, const Fold& b) { return a.during.from < b.during.from; });
      for (auto fold = folds.begin(); fold != folds.end() && fold->during.from < range.to; ++fold)
        range.to = std::max(range.to, fold->during.to);
    }
    for (const auto& [level, during] : session.thinned()) {
      if (during.contains(range.from)) range.from = store::Bucket::at(range.from, level).range().from;
      if (during.contains(range.to - 1)) range.to = store::Bucket::at(range.to - 1, level).range().to;
    }
  }
  return range;
}

TimeRange whole_buckets_around(const Session& session, TimeRange range) {
  if (range.empty()) return range;
  const auto is_whole = [&](TimeRange bucket) {
    return bucket.to <= session.progress().sealed_ns && !is_thinned(session, bucket);
  };
  const TimeRange first = store::Bucket::at(range.from).range();
  const TimeRange last = store::Bucket::at(range.to - 1).range();
  return {is_whole(first) ? first.from : range.from, is_whole(last) ? last.to : range.to};
}

bool is_thinned(const Session& session, TimeRange range) {
  return std::any_of(session.thinned().begin(), session.thinned().end(),
                     [&](const store::Thinned& part) { return !part.during.within(range).empty(); });
}

void add_open_calls(Session& session, NameKind kind, TimeRange range, const ThreadFilter& threads,
                    std::map<NameId, ScopeStats>& stats) {
  const store::Progress& progress = session.progress();
  for (const OpenCalls& calls : session.open_calls()) {
    if (calls.start_ns >= range.to || range.from > progress.end_ns || session.name(calls.name).kind != kind ||
        !threads.passes(session.thread(calls.thread)))
      continue;
    ScopeStats& scope = stats[calls.name];
    scope.unfinished += calls.count;
    if (range.to > progress.end_ns) scope.open_ns = std::max(scope.open_ns, progress.end_ns - calls.start_ns);
    if (calls.running) scope.running_ns = std::max(scope.running_ns, progress.end_ns - calls.start_ns);
  }
}

std::map<NameId, ScopeStats> scope_stats(Session& session, TimeRange range, NameKind kind) {
  std::map<NameId, ScopeStats> stats;
  summarise_all(session, store::measure_of(kind), range,
                [&](NameId name, const DurationSummary& part) { stats[name].detailed.merge(part); });
  for (const Fold& fold : kind == NameKind::scope ? session.folds(range) : std::vector<Fold>())
    add_totals(stats[fold.name].folded, fold);
  add_open_calls(session, kind, range, {}, stats);
  return stats;
}

std::int64_t folded_in(Session& session, std::optional<NameId> only, TimeRange range) {
  std::int64_t count = 0;
  for (const Fold& fold : session.folds(range))
    count += fold.name == only.value_or(fold.name) ? fold.count : 0;
  return count;
}

std::map<NameId, EventTypeStats> event_type_stats(Session& session, TimeRange range) {
  std::map<NameId, EventTypeStats> stats;
  summarise_all(session, Measure::event_costs, range,
                [&](NameId type, const DurationSummary& part) { stats[type].costs.merge(part); });
  summarise_all(session, Measure::event_steps, range,
                [&](NameId type, const DurationSummary& part) { stats[type].steps.merge(part); });
  return stats;
}

DurationSummary durations_in(Session& session, Series series, TimeRange range) {
  DurationSummary sum;
  const store::Cover cover = session.cover(range);
  for (const store::Bucket bucket : cover.buckets) sum.merge(session.durations(bucket, series));
  summarise_ends(session, cover, series.measure, NameId{series.id},
                 [&](NameId, const DurationSummary& part) { sum.merge(part); });
  return sum;
}

void for_each_duration(Session& session, Measure measure, std::optional<NameId> only, TimeRange range,
                       const std::function<void(NameId, const Outlier&)>& visit) {
  if (measure == Measure::calls) {
    session.for_each_call(range, [&](const Call& call) {
      if (!only || call.name == *only) visit(call.name, {call.duration_ns, call.end_ns(), call.thread});
    });
    return;
  }
  if (is_of_turns(measure)) {
    store::for_each_turn_ending_in(session, range, {only}, [&](const Turn& turn) {
      visit(measure == Measure::pools ? turn.pool : turn.name,
            {turn.duration_ns, turn.end_ns(), turn.thread});
    });
    return;
  }
  if (measure == Measure::stalls) {
    const std::optional<ThreadId> thread = only ? session.name(*only).thread : std::nullopt;
    session.for_each_schedule(range, thread, [&](const store::Schedule& schedule) {
      for_each_stall(schedule,
                     [&](const store::Schedule::Entry& left, const store::Schedule::Entry& resumed) {
                       const NameId name = schedule.name_of(left.kind);
                       if (range.contains(resumed.time_ns) && name == only.value_or(name))
                         visit(name, {resumed.time_ns - left.time_ns, resumed.time_ns, schedule.thread});
                     });
    });
    return;
  }
  session.for_each_event(range, Session::Order::oldest_first, [&](const Event& event) {
    const std::optional<Nanos> duration_ns = duration_of(event, measure);
    if (duration_ns && (!only || event.type == *only))
      visit(event.type, {*duration_ns, event.time_ns, event.thread});
    return true;
  });
}

}  // namespace cs::query
