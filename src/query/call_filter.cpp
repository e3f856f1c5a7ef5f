#include "query/call_filter.hpp"

#include "store/summariser.hpp"

#include <set>

namespace cs::query {
namespace {

// A filter by thread takes what is there, as the tree does.
std::vector<TimeRange> parts_to_count(Session& session, TimeRange range, const CallFilter& filter) {
  return filter.tags.empty() ? std::vector{range} : unthinned_parts(session, range);
}

}  // namespace

std::vector<bool> calls_passing(const store::ChunkTags& tags, std::span<const TagCondition> conditions) {
  std::vector<bool> passing;
  for (const TagCondition& condition : conditions) {
    const auto column = std::ranges::find(tags.columns, condition.key(), &store::ChunkTags::Column::key);
    if (column == tags.columns.end()) return {};
    std::vector<bool> accepted;
    accepted.reserve(column->values.size());
    for (const TagValue& value : column->values) accepted.push_back(condition.accepts(value));
    std::vector<bool> still;
    for (std::size_t entry = 0; entry < column->calls.size(); ++entry) {
      const std::uint32_t call = column->calls[entry];
      const bool so_far = &condition == conditions.data() || (call < passing.size() && passing[call]);
      if (!so_far || !accepted[column->value_of[entry]]) continue;
      still.resize(call);
      still.push_back(true);
    }
    passing = std::move(still);
  }
  return passing;
}

std::map<NameId, ScopeStats> scope_stats_where(Session& session, TimeRange range, const CallFilter& filter) {
  store::Summariser summariser;
  for (const TimeRange part : parts_to_count(session, range, filter)) {
    for_each_call_where(session, part, filter, [&](const Call& call, CallPlace) {
      summariser[session.name(call.name).id].add(call);
    });
  }
  std::map<NameId, ScopeStats> stats;
  summariser.take_each([&](NameId name, DurationSummary calls) { stats[name].detailed = std::move(calls); });
  if (filter.tags.empty()) add_open_calls(session, NameKind::scope, range, filter.threads, stats);
  return stats;
}

DurationSummary durations_where(Session& session, NameId scope, TimeRange range, const CallFilter& filter) {
  return scope_stats_where(session, range, filter)[scope].detailed;
}

std::map<CounterId, SampleSummary> counts_where(Session& session, TimeRange range, const CallFilter& filter) {
  std::map<CounterId, SampleSummary> all;
  if (std::ranges::none_of(session.counters(),
                           [](const Counter& counter) { return counter.scope.has_value(); }))
    return all;
  for (const TimeRange part : parts_to_count(session, range, filter))
    for_each_call_where(session, part, filter, store::Ignore(),
                        [&](const Sample& count) { all[count.counter].add(count); });
  return all;
}

std::vector<WorstCall> worst_calls_where(Session& session, std::optional<NameId> only, TimeRange range,
                                         const CallFilter& filter, std::size_t limit) {
  const auto slowest_first = [](const WorstCall& a, const WorstCall& b) {
    return slower(a.outlier, b.outlier);
  };
  std::multiset<WorstCall, decltype(slowest_first)> calls;
  if (limit == 0) return {};
  const auto offer = [&](const WorstCall& next) {
    if (calls.size() == limit && !slowest_first(next, *calls.rbegin())) return;
    calls.insert(next);
    if (calls.size() > limit) calls.erase(std::prev(calls.end()));
  };
  for_each_call_where(session, range, filter, [&](const Call& call, CallPlace) {
    if (call.name == only.value_or(call.name))
      offer({call.name, {call.duration_ns, call.end_ns(), call.thread}});
  });
  for (const WorstCall& call : thinned_worst_calls_where(session, only, range, filter)) {
    const auto [first, after] = calls.equal_range(call);
    if (std::find(first, after, call) == after) offer(call);
  }
  return {calls.begin(), calls.end()};
}

std::vector<WorstCall> thinned_worst_calls_where(Session& session, std::optional<NameId> only,
                                                 TimeRange range, const CallFilter& filter) {
  std::vector<WorstCall> calls;
  if (session.has_detail(range)) return calls;
  store::for_each_worst_tagged(session, [&](NameId scope, const Outlier& call, const Tags& tags) {
    if (scope == only.value_or(scope) && range.contains(call.end_ns) &&
        filter.threads.passes(session.thread(call.thread)) &&
        std::ranges::all_of(filter.tags, [&](const TagCondition& tag) { return tag.holds_for(tags); }))
      calls.push_back({scope, call});
  });
  return calls;
}

std::vector<TimeRange> unthinned_parts(Session& session, TimeRange range) {
  if (session.has_detail(range)) return {range};
  std::vector<store::Thinned> thinned = session.thinned();
  std::ranges::sort(thinned, {}, [](const store::Thinned& part) { return part.during.from; });
  std::vector<TimeRange> parts;
  for (const auto& [level, during] : thinned) {
    if (const TimeRange before = range.within({0, during.from}); !before.empty()) parts.push_back(before);
    range.from = std::max(range.from, during.to);
  }
  if (!range.empty()) parts.push_back(range);
  return parts;
}

}  // namespace cs::query
