#include "query/call_filter.hpp"

#include "store/summariser.hpp"

#include <set>

namespace cs::query {
namespace {

// A filter by thread takes what is there, as the tree does.
std::vector<TimeRange> parts_to_count(Session& session, TimeRange range, const CallFilter& filter) {
  return filter.tags.empty() ? std::vector{range} : unthinned_parts(session, range);
}

using PassingTotals = std::vector<std::pair<NameId, const DurationSummary*>>;

// The summaries of the calls that pass, or nothing if the totals do not tell them apart from the others.
std::optional<PassingTotals> passing_totals(const Session& session, const store::TagTotals& totals,
                                            const CallFilter& filter, std::optional<NameId> only) {
  const auto may_meet = [&](const auto& entry, const TagCondition& condition) {
    const auto& [scope, key] = entry.first;
    return scope == only.value_or(scope) && key == condition.key() && entry.second.may_meet(condition);
  };
  for (const TagCondition& condition : filter.tags) {
    if (std::ranges::none_of(totals.keys, [&](const auto& entry) { return may_meet(entry, condition); }))
      return PassingTotals();
  }
  if (filter.tags.size() > 1 || threads_among(session, filter.threads)) return std::nullopt;
  PassingTotals passing;
  for (const auto& entry : totals.keys) {
    if (!may_meet(entry, filter.tags.front())) continue;
    if (entry.second.crowd) return std::nullopt;
    for (const auto& [value, its_totals] : entry.second.values) {
      if (filter.tags.front().accepts(value)) passing.emplace_back(entry.first.first, &its_totals.calls);
    }
  }
  return passing;
}

// Adds what the subtotals have of the calls that pass to any `sums`, and returns the chunks that are left.
store::Chunks add_subtotals(Session& session, TimeRange range, const CallFilter& filter,
                            std::optional<NameId> only, std::map<NameId, DurationSummary>* sums) {
  if (filter.tags.empty()) {
    store::PathTotals paths;
    store::Chunks rest = store::add_path_totals(session, range, threads_among(session, filter.threads),
                                                sums != nullptr ? &paths : nullptr);
    if (sums != nullptr) paths.add_by_name(*sums);
    return rest;
  }
  return store::offer_tag_totals(session, range, [&](store::Bucket, const store::TagTotals& totals) {
    const std::optional<PassingTotals> passing = passing_totals(session, totals, filter, only);
    if (!passing || sums == nullptr) return passing.has_value();
    for (const auto& [scope, calls] : *passing) (*sums)[scope].merge(*calls);
    return true;
  });
}

// At least `count` of the calls that pass are this long.
Nanos floor_of_worst(Session& session, TimeRange range, const CallFilter& filter, std::optional<NameId> only,
                     std::size_t count) {
  std::map<NameId, DurationSummary> sums;
  add_subtotals(session, range, filter, only, &sums);
  Histogram all;
  for (const auto& [scope, calls] : sums) {
    if (scope == only.value_or(scope)) all.merge(calls.histogram);
  }
  if (std::cmp_less(all.count(), count)) return 0;
  const Histogram::Bin bin = all.bin_at_rank(all.count() - static_cast<std::int64_t>(count) + 1).value_or(0);
  return static_cast<Nanos>(std::clamp(Histogram::low_edge(bin), 0.0, static_cast<double>(end_of_time)));
}

// A histogram's bin may hold millions of calls, and those that the subtotals list give a floor within it.
Nanos floor_by_listed(Session& session, TimeRange range, const CallFilter& filter, std::optional<NameId> only,
                      std::size_t count) {
  Nanos floor_ns = floor_of_worst(session, range, filter, only, count);
  if (filter.tags.empty()) return floor_ns;
  std::set<Outlier, decltype(&slower)> listed(slower);
  store::offer_tag_totals(session, range, [&](store::Bucket, const store::TagTotals& totals) {
    const std::optional<PassingTotals> passing = passing_totals(session, totals, filter, only);
    if (!passing) return false;
    for (const auto& [scope, summary] : *passing)
      listed.insert(summary->outliers.begin(), summary->outliers.end());
    while (listed.size() > count) listed.erase(std::prev(listed.end()));
    if (listed.size() == count) floor_ns = std::max(floor_ns, listed.rbegin()->duration_ns);
    return std::ranges::all_of(*passing, [&](const auto& entry) {
      return entry.second->outliers.empty() || entry.second->outliers.back().duration_ns <= floor_ns;
    });
  });
  return floor_ns;
}

}  // namespace

std::optional<std::set<ThreadId>> threads_among(const Session& session, const ThreadFilter& threads) {
  if (!threads.any()) return std::nullopt;
  std::set<ThreadId> passing;
  for (const Thread& thread : session.threads()) {
    if (threads.passes(thread)) passing.insert(thread.id);
  }
  return passing.size() == session.threads().size() ? std::nullopt : std::optional(std::move(passing));
}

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

std::int64_t calls_to_decode(Session& session, TimeRange range, const CallFilter& filter,
                             std::optional<NameId> only) {
  return store::calls_in(add_subtotals(session, range, filter, only, nullptr));
}

bool may_any_pass(Session& session, TimeRange range, const CallFilter& filter, std::optional<NameId> only) {
  if (filter.tags.empty()) return true;
  bool may = false;
  const store::Chunks rest =
      store::offer_tag_totals(session, range, [&](store::Bucket, const store::TagTotals& totals) {
        const std::optional<PassingTotals> passing = passing_totals(session, totals, filter, only);
        may = may || !passing || !passing->empty();
        return true;
      });
  return may || !rest.empty();
}

std::map<NameId, ScopeStats> scope_stats_where(Session& session, TimeRange range, const CallFilter& filter,
                                               std::optional<NameId> only) {
  std::map<NameId, DurationSummary> sums;
  store::Summariser summariser;
  for (const TimeRange part : parts_to_count(session, range, filter)) {
    for_each_call_among(session, add_subtotals(session, part, filter, only, &sums), part, filter,
                        [&](const Call& call, CallPlace) { summariser[call.name].add(call); });
  }
  summariser.take_each([&](NameId name, const DurationSummary& calls) { sums[name].merge(calls); });
  std::map<NameId, ScopeStats> stats;
  for (auto& [name, calls] : sums) {
    if (name == only.value_or(name)) stats[session.name(name).id].detailed = std::move(calls);
  }
  if (filter.tags.empty()) add_open_calls(session, NameKind::scope, range, filter.threads, stats);
  return stats;
}

DurationSummary durations_where(Session& session, NameId scope, TimeRange range, const CallFilter& filter) {
  return scope_stats_where(session, range, filter, scope)[scope].detailed;
}

bool has_counted_scopes(const Session& session) {
  return std::ranges::any_of(session.counters(),
                             [](const Counter& counter) { return counter.scope.has_value(); });
}

std::map<CounterId, SampleSummary> counts_where(Session& session, TimeRange range, const CallFilter& filter) {
  std::map<CounterId, SampleSummary> all;
  if (!has_counted_scopes(session)) return all;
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
  // A subtotal stands for its bucket if it lists every call of it that could be among the worst.
  const Nanos floor_ns = floor_by_listed(session, range, filter, only, limit);
  const auto lists_enough = [&](const auto& entry) {
    const DurationSummary& summary = *entry.second;
    if (summary.count == std::ssize(summary.outliers)) return true;
    const Outlier& last = summary.outliers.back();
    return last.duration_ns < floor_ns || (calls.size() == limit && !slower(last, calls.rbegin()->outlier));
  };
  const auto takes = [&](store::Bucket, const store::TagTotals& totals) {
    const std::optional<PassingTotals> passing = passing_totals(session, totals, filter, only);
    if (!passing || !std::ranges::all_of(*passing, lists_enough)) return false;
    for (const auto& [scope, summary] : *passing) {
      for (const Outlier& outlier : summary->outliers) offer({scope, outlier});
    }
    return true;
  };
  store::Chunks rest =
      filter.tags.empty() ? session.chunks_in(range) : store::offer_tag_totals(session, range, takes);
  store::PeakReader peaks(session);
  std::erase_if(rest,
                [&](const Session::ChunkPlace& chunk) { return peaks.limit_ns(chunk, only) <= floor_ns; });
  for_each_call_among(session, rest, range, filter, [&](const Call& call, CallPlace) {
    if (call.duration_ns >= floor_ns && call.name == only.value_or(call.name))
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
