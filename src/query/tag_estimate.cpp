#include "query/tag_estimate.hpp"

#include "base/units.hpp"
#include "query/tag_groups.hpp"
#include "query/tag_suspects.hpp"
#include "query/words.hpp"

#include <fmt/ranges.h>

#include <cmath>
#include <set>

namespace cs::query {
namespace {

using store::TagTotals;

// A scope's tail, as far as histograms tell it: the bins above that of the p99, and a share of that one.
class BinnedTail {
 public:
  explicit BinnedTail(const DurationSummary& all) {
    std::int64_t rank = rank_of(Percentile::p99, all.count);
    for (const auto& [bin, count] : all.histogram.entries()) {
      bin_ = bin;
      share_of_bin_ = 1 - static_cast<double>(rank) / static_cast<double>(count);
      if ((rank -= count) <= 0) break;
    }
  }

  [[nodiscard]] double calls_in(const Histogram& histogram) const {
    double calls = 0;
    for (const auto& [bin, count] : histogram.entries())
      calls += static_cast<double>(count) * (bin > bin_ ? 1 : bin == bin_ ? share_of_bin_ : 0);
    return calls;
  }

 private:
  Histogram::Bin bin_ = 0;
  double share_of_bin_ = 0;
};

class TagEstimator {
 public:
  TagEstimator(Session& session, std::span<const TimeRange> parts, std::optional<NameId> only)
      : session_(session) {
    for (const auto& [id, keys] : store::tag_keys(session)) {
      if (id != only.value_or(id)) continue;
      DurationSummary all;
      for (const TimeRange part : parts)
        all.merge(durations_in(session, Series::of(Measure::calls, session.name(id).id), part));
      if (all.count > 0) scopes_.try_emplace(id, all);
    }
    // The test for a suspect needs to know when each value was slow, so the range is read in many slices.
    while (slice_level_ < store::last_subtotal_level &&
           periods * store::width_of(slice_level_ + 1) <= parts.back().to - parts.front().from)
      ++slice_level_;
    for (const TimeRange part : parts) add_part(part);
  }

  std::map<NameId, ScopeTags> finish() {
    std::map<NameId, ScopeTags> results;
    for (const auto& [id, scope] : scopes_) {
      results[id] = {scope.all.count, scope.all.percentile(Percentile::p50).value_or(0),
                     scope.all.percentile(Percentile::p99).value_or(0),
                     std::llround(scope.tail.calls_in(scope.all.histogram))};
    }
    for (const auto& [name, key] : keys_) {
      if (!key.totals.crowd) add_groups(name.second, key, scopes_.at(name.first), results[name.first]);
    }
    for (auto& [id, result] : results) mark_suspects(result, scopes_.at(id).all.histogram);
    return results;
  }

  [[nodiscard]] std::set<TagTotals::ScopeKey> crowded_keys() const {
    std::set<TagTotals::ScopeKey> crowded;
    for (const auto& [name, key] : keys_) {
      if (key.totals.crowd) crowded.insert(name);
    }
    return crowded;
  }

 private:
  static constexpr std::int64_t periods = 32;

  struct Scope {
    explicit Scope(const DurationSummary& calls) : all(calls), tail(calls) {}
    DurationSummary all;
    BinnedTail tail;
  };
  struct Key {
    TagTotals::Key totals;
    std::map<std::int64_t, std::int64_t> calls_of_slice;
    std::map<TagValue, std::set<std::int64_t>> slow_slices;
  };
  struct Group {
    TagTotals::Value totals;
    std::optional<TagValue> lowest;
    std::optional<TagValue> highest;
    std::set<std::int64_t> periods_in_tail;
  };

  void add(Nanos time_ns, const TagTotals& totals) {
    const std::int64_t slice = store::Bucket::at(time_ns, slice_level_).index;
    for (const auto& [name, more] : totals.keys) {
      const auto scope = scopes_.find(name.first);
      if (scope == scopes_.end()) continue;
      Key& key = keys_[name];
      key.totals.merge(more);
      if (key.totals.crowd) continue;
      for (const auto& [value, its_totals] : more.values) {
        key.calls_of_slice[slice] += its_totals.calls.count;
        if (scope->second.tail.calls_in(its_totals.calls.histogram) >= 1)
          key.slow_slices[value].insert(slice);
      }
    }
  }

  void add_part(TimeRange part) {
    const store::Chunks rest = store::offer_tag_totals(
        session_, part,
        [&](store::Bucket bucket, const TagTotals& totals) {
          add(bucket.range().from, totals);
          return true;
        },
        slice_level_);
    TagReader reader(session_);
    std::vector<Call> calls;
    for (store::Pass pass(session_, store::calls_in(rest)); const Session::ChunkPlace& chunk : rest) {
      pass.advance(chunk.calls);
      reader.forget();
      const store::ChunkTags& tags = reader.of_chunk(chunk.id);
      if (tags.columns.empty()) continue;
      calls.clear();
      session_.walk_until(chunk, part.to, [&](const Call& call) { calls.push_back(call); });
      add(chunk.during.from, totals_of(tags, calls, part));
    }
  }

  static TagTotals totals_of(const store::ChunkTags& tags, const std::vector<Call>& calls, TimeRange part) {
    store::TagTally tally;
    for (const store::ChunkTags::Column& column : tags.columns) {
      NameId scope{};
      store::TagTally::Key* key = nullptr;
      for (std::size_t entry = 0; entry < column.calls.size() && column.calls[entry] < calls.size();
           ++entry) {
        const Call& call = calls[column.calls[entry]];
        if (!part.contains(call.end_ns())) continue;
        if (std::exchange(scope, call.name) != call.name || key == nullptr)
          key = &tally.key(scope, column.key);
        tally.add(*key, column.values[column.value_of[entry]], call);
      }
    }
    return tally.take();
  }

  static std::vector<Group> groups_of(const Key& key, const TagGrouping& grouping) {
    std::int64_t all_calls = 1;
    for (const auto& [slice, calls] : key.calls_of_slice) all_calls += calls;
    std::map<std::int64_t, std::int64_t> period_of;
    for (std::int64_t before = 0; const auto& [slice, calls] : key.calls_of_slice)
      period_of[slice] = std::exchange(before, before + calls) * periods / all_calls;

    std::vector<Group> groups(grouping.size());
    for (const auto& [value, totals] : key.totals.values) {
      Group& group = groups.at(grouping.group_of(value));
      if (!group.lowest || number_of(value) < number_of(*group.lowest)) group.lowest = value;
      if (!group.highest || number_of(value) > number_of(*group.highest)) group.highest = value;
      group.totals.merge(totals);
      const auto slow = key.slow_slices.find(value);
      if (slow == key.slow_slices.end()) continue;
      for (const std::int64_t slice : slow->second) group.periods_in_tail.insert(period_of[slice]);
    }
    return groups;
  }

  static void add_groups(const std::string& name, const Key& key, const Scope& scope, ScopeTags& result) {
    TagGrouping grouping;
    for (const auto& [value, totals] : key.totals.values)
      grouping.survey(value, totals.calls.count, scope.tail.calls_in(totals.calls.histogram));
    grouping.settle(static_cast<double>(result.in_tail));

    DurationSummary with_key;
    bool has_numbers = false;
    for (std::size_t index = 0; const Group& group : groups_of(key, grouping)) {
      const bool is_rest = grouping.is_rest(index++);
      if (!group.lowest || !group.highest) continue;
      has_numbers = has_numbers || number_of(*group.lowest).has_value();
      const auto& [calls, followers, repeats] = group.totals;
      const double in_tail = scope.tail.calls_in(calls.histogram);
      // Each run is taken to be as long as the value's runs are in the mean.
      const double runs_for_a_call =
          followers == 0 ? 1 : static_cast<double>(followers - repeats) / static_cast<double>(followers);
      TagGroup& added = result.groups.emplace_back(
          group_between(name, *group.lowest, *group.highest, is_rest, has_numbers));
      added.calls = calls;
      added.in_tail = std::llround(in_tail);
      added.runs_in_tail = std::llround(in_tail * runs_for_a_call);
      added.periods_in_tail = static_cast<int>(group.periods_in_tail.size());
      with_key.merge(calls);
    }
    if (with_key.count < scope.all.count) result.groups.push_back(lacking(name, with_key, scope));
  }

  // The worst of the calls that lack a key is known only if it is among the scope's few worst.
  static TagGroup lacking(const std::string& name, const DurationSummary& with_key, const Scope& scope) {
    std::vector<Outlier> worst;
    std::ranges::set_difference(scope.all.outliers, with_key.outliers, std::back_inserter(worst), slower);
    const bool has_max = !worst.empty();
    TagGroup group = group_without(name, scope.all, with_key, std::move(worst));
    group.in_tail = std::llround(scope.tail.calls_in(group.calls.histogram));
    group.has_max = has_max;
    // Percentiles still need something to stand for it, and the middle of its bin is as near as they are.
    if (const auto& bins = group.calls.histogram.entries(); !has_max && !bins.empty()) {
      const double middle =
          (Histogram::low_edge(bins.back().bin) + Histogram::high_edge(bins.back().bin)) / 2;
      group.calls.outliers.push_back(
          {static_cast<Nanos>(std::min(middle, static_cast<double>(end_of_time)))});
    }
    return group;
  }

  Session& session_;
  int slice_level_ = 0;
  std::map<NameId, Scope> scopes_;
  std::map<TagTotals::ScopeKey, Key> keys_;
};

// Returns the notice.
std::string add_crowded_keys(Session& session, TimeRange range, std::optional<NameId> only,
                             const std::set<TagTotals::ScopeKey>& crowded, TagAnalysis& analysis) {
  constexpr std::int64_t most_calls = 500'000;
  std::int64_t calls = 0;
  for (auto& [id, seen] : analyse_tags(session, range, only, most_calls).scopes) {
    const auto scope = analysis.scopes.find(id);
    if (scope == analysis.scopes.end()) continue;
    calls += seen.calls;
    for (TagGroup& group : seen.groups) {
      if (!crowded.contains({id, group.key})) continue;
      group.seen = {seen.share_of(group), seen.tail_share_of(group)};
      group.has_max = false;
      scope->second.groups.push_back(std::move(group));
    }
    std::ranges::stable_sort(scope->second.groups, {}, &TagGroup::key);
  }
  std::set<std::string> keys;
  for (const auto& [id, key] : crowded) keys.insert(shortened(key));
  return fmt::format(
      "the values of '{}' are too many to add up, so their rows are for only {} from all over the "
      "range, with no count or worst",
      shortened(fmt::to_string(fmt::join(keys, "', '")), 80), format_count_of(calls, "call"));
}

}  // namespace

std::optional<TagEstimate> estimate_tags(Session& session, TimeRange range, std::optional<NameId> only,
                                         std::int64_t least_calls) {
  range = range.within(session.progress().range());
  if (session.progress().calls <= least_calls || range.empty()) return std::nullopt;
  const std::vector<TimeRange> parts = unthinned_parts(session, range);
  std::int64_t calls = 0;
  std::int64_t in_no_subtotal = 0;
  for (const TimeRange part : parts) {
    calls += session.calls_near(part);
    in_no_subtotal +=
        store::calls_in(store::offer_tag_totals(session, part, [](const auto&...) { return true; }));
  }
  if (calls <= least_calls || in_no_subtotal > calls / 2) return std::nullopt;

  TagEstimator estimator(session, parts, only);
  TagEstimate estimate;
  estimate.analysis = {estimator.finish(), true, true};
  estimate.notices.emplace_back("the shares of the tail, and so the suspects, are estimates from histograms");
  if (const std::set<TagTotals::ScopeKey> crowded = estimator.crowded_keys(); !crowded.empty())
    estimate.notices.push_back(add_crowded_keys(session, range, only, crowded, estimate.analysis));
  return estimate;
}

}  // namespace cs::query
