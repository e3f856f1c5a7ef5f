#include "query/tag_analysis.hpp"

#include "base/units.hpp"
#include "query/tag_groups.hpp"
#include "query/tag_suspects.hpp"

#include <bitset>
#include <cmath>

namespace cs::query {
namespace {

using TagColumn = store::ChunkTags::Column;

// Finds a scope's p99 to the nanosecond. The summaries give the bin that it lies in.
class ExactP99 {
 public:
  explicit ExactP99(const DurationSummary& all) {
    std::int64_t rank = rank_of(Percentile::p99, all.count);
    for (const Histogram::Entry& entry : all.histogram.entries()) {
      if (rank <= entry.count) {
        bin_ = entry.bin;
        place_in_bin_ = static_cast<Number>(rank) / static_cast<Number>(entry.count);
        break;
      }
      rank -= entry.count;
    }
  }

  // Returns the chance that the call is in the tail, which is in doubt for those in that bin.
  double add(Nanos duration_ns) {
    const Histogram::Bin bin = Histogram::bin_of(static_cast<double>(duration_ns));
    if (bin != bin_) return bin > bin_ ? 1 : 0;
    ++in_bin_[duration_ns];
    return static_cast<double>(1 - place_in_bin_);
  }

  [[nodiscard]] Nanos value() const {
    std::int64_t all = 0;
    for (const auto& [duration_ns, count] : in_bin_) all += count;
    std::int64_t rank = std::llround(place_in_bin_ * static_cast<Number>(all));
    for (const auto& [duration_ns, count] : in_bin_) {
      if ((rank -= count) <= 0) return duration_ns;
    }
    return static_cast<Nanos>(std::min(Histogram::low_edge(bin_), static_cast<double>(end_of_time)));
  }

 private:
  Histogram::Bin bin_ = 0;
  Number place_in_bin_ = 1;
  std::map<Nanos, std::int64_t> in_bin_;
};

// Divides a scope's calls, by the time at which they ended, into periods that hold about as many each.
class Periods {
 public:
  static constexpr std::size_t count = 32;

  void add(Nanos end_ns) {
    constexpr std::size_t most_kept = 1024;
    if (seen_++ % stride_ != 0) return;
    ends_ns_.push_back(end_ns);
    if (ends_ns_.size() < most_kept) return;
    std::erase_if(ends_ns_, [drops = true](Nanos) mutable { return drops = !drops; });
    stride_ *= 2;
  }
  void settle() { std::ranges::sort(ends_ns_); }
  [[nodiscard]] std::size_t of(Nanos end_ns) const {
    return static_cast<std::size_t>(std::ranges::lower_bound(ends_ns_, end_ns) - ends_ns_.begin()) * count /
           (ends_ns_.size() + 1);
  }

 private:
  std::vector<Nanos> ends_ns_;  // of every `stride_`th call
  std::int64_t seen_ = 0;
  std::int64_t stride_ = 1;
};

// Takes some of a histogram's own durations out of it.
Histogram histogram_without(const Histogram& all, const Histogram& some) {
  std::vector<Histogram::Entry> left;
  auto other = some.entries().begin();
  for (Histogram::Entry entry : all.entries()) {
    if (other != some.entries().end() && other->bin == entry.bin) entry.count -= (other++)->count;
    if (entry.count > 0) left.push_back(entry);
  }
  return Histogram(std::move(left));
}

class TagAnalyser {
 public:
  TagAnalyser(Session& session, std::span<const TimeRange> whole, std::optional<NameId> only)
      : session_(session) {
    for (const auto& [id, keys] : store::tag_keys(session)) {
      if (id != only.value_or(id)) continue;
      DurationSummary all;
      for (const TimeRange part : whole)
        all.merge(durations_in(session, Series::of(Measure::calls, session.name(id).id), part));
      if (all.count > 0) scopes_.try_emplace(id, all);
    }
  }

  std::map<NameId, ScopeTags> run(std::span<const TimeRange> parts) {
    if (scopes_.empty()) return {};
    std::int64_t calls = 0;
    for (const TimeRange part : parts) calls += session_.calls_near(part);
    store::Pass pass(session_, 2 * calls);
    each_chunk(parts, &TagAnalyser::survey, pass);
    for (auto& [id, scope] : scopes_) {
      scope.result.p99_ns = scope.p99.value();
      scope.periods.settle();
      for (auto& [name, key] : scope.keys) {
        key.grouping.settle(scope.expected_in_tail);
        key.groups.resize(key.grouping.size());
      }
    }
    each_chunk(parts, &TagAnalyser::count, pass);
    std::map<NameId, ScopeTags> results;
    for (auto& [id, scope] : scopes_) results[id] = finish(scope);
    return results;
  }

 private:
  struct Group {
    DurationAccumulator calls;
    std::optional<TagValue> lowest;
    std::optional<TagValue> highest;
    std::int64_t in_tail = 0;
    std::int64_t runs_in_tail = 0;
    std::bitset<Periods::count> periods_in_tail;
  };
  struct Key {
    TagGrouping grouping;
    std::vector<Group> groups;
    std::int64_t calls = 0;
    std::vector<Outlier> worst_without;  // of the calls that lack the key, slowest first
    // The run that the latest call with this key belongs to.
    const Group* run_group = nullptr;
    std::int64_t run_goes_on_at = 0;  // among the scope's calls
    bool run_is_counted = false;
  };
  struct Scope {
    explicit Scope(const DurationSummary& all) : p99(all) {}
    ExactP99 p99;
    Periods periods;
    std::int64_t surveyed = 0;
    double expected_in_tail = 0;
    DurationAccumulator calls;
    std::map<std::string, Key> keys;
    ScopeTags result;
  };
  // A call of a chunk. `scope` is null if it is of no interest.
  struct Seen {
    Scope* scope = nullptr;
    Outlier call;
    std::int64_t number = 0;  // among the scope's calls
    double tail_chance = 0;   // before the p99 is known
    bool is_slow = false;
  };

  void each_chunk(std::span<const TimeRange> parts, void (TagAnalyser::*take)(const store::ChunkTags&),
                  store::Pass& pass) {
    std::vector<Scope*> scope_of(index_of(scopes_.rbegin()->first) + 1);
    for (auto& [id, scope] : scopes_) scope_of[index_of(id)] = &scope;
    TagReader reader(session_);
    for (const TimeRange part : parts) {
      for (const Session::ChunkPlace& chunk : session_.chunks_in(part)) {
        seen_.clear();
        session_.walk(chunk, [&](const Call& call) {
          const bool counts = index_of(call.name) < scope_of.size() && part.contains(call.end_ns());
          seen_.push_back({counts ? scope_of[index_of(call.name)] : nullptr,
                           {call.duration_ns, call.end_ns(), call.thread}});
        });
        reader.forget();
        (this->*take)(reader.of_chunk(chunk.id));
        pass.advance(chunk.calls);
      }
    }
  }

  // Calls `visit(Key&, const TagValue&, Memo&, const Seen&)` for each call that has the column's key. The
  // calls of one scope with one value share a Memo, so that a value is looked up once in a chunk, not once in
  // a call.
  template <typename Memo, typename Visit>
  std::map<Scope*, std::unordered_map<std::uint32_t, Memo>> each_tag(const TagColumn& column, Visit visit) {
    std::map<Scope*, std::unordered_map<std::uint32_t, Memo>> memos;
    Scope* scope = nullptr;
    Key* key = nullptr;
    std::unordered_map<std::uint32_t, Memo>* of_scope = nullptr;
    for (std::size_t entry = 0; entry < column.calls.size() && column.calls[entry] < seen_.size(); ++entry) {
      const Seen& seen = seen_[column.calls[entry]];
      if (seen.scope == nullptr) continue;
      if (std::exchange(scope, seen.scope) != seen.scope) {
        key = &scope->keys[column.key];
        of_scope = &memos[scope];
      }
      visit(*key, column.values[column.value_of[entry]], (*of_scope)[column.value_of[entry]], seen);
    }
    return memos;
  }

  void survey(const store::ChunkTags& tags) {
    for (Seen& seen : seen_) {
      if (seen.scope == nullptr) continue;
      seen.tail_chance = seen.scope->p99.add(seen.call.duration_ns);
      seen.scope->expected_in_tail += seen.tail_chance;
      ++seen.scope->surveyed;
      seen.scope->periods.add(seen.call.end_ns);
    }
    struct Counts {
      std::int64_t calls = 0;
      double in_tail = 0;
    };
    for (const TagColumn& column : tags.columns) {
      const auto add = [](Key& key, const TagValue&, Counts& counts, const Seen& seen) {
        ++key.calls;
        counts = {counts.calls + 1, counts.in_tail + seen.tail_chance};
      };
      for (const auto& [scope, by_value] : each_tag<Counts>(column, add)) {
        TagGrouping& grouping = scope->keys[column.key].grouping;
        for (const auto& [value, counts] : by_value)
          grouping.survey(column.values[value], counts.calls, counts.in_tail);
      }
    }
  }

  void count(const store::ChunkTags& tags) {
    std::map<Scope*, Nanos> longest_ns;
    for (Seen& seen : seen_) {
      if (seen.scope == nullptr) continue;
      ScopeTags& result = seen.scope->result;
      seen.number = result.calls++;
      seen.is_slow = seen.call.duration_ns > result.p99_ns;
      result.in_tail += seen.is_slow ? 1 : 0;
      seen.scope->calls.add(seen.call);
      Nanos& longest = longest_ns[seen.scope];
      longest = std::max(longest, seen.call.duration_ns);
    }
    for (const TagColumn& column : tags.columns) each_tag<Group*>(column, count_call);
    for (const auto& [scope, longest] : longest_ns) {
      for (auto& [name, key] : scope->keys) {
        if (key.calls < scope->surveyed && could_be_worst(key.worst_without, longest))
          note_worst_without(tags, *scope, name, key.worst_without);
      }
    }
  }

  static bool could_be_worst(const std::vector<Outlier>& worst, Nanos duration_ns) {
    return worst.size() < DurationSummary::max_outliers || duration_ns > worst.back().duration_ns;
  }

  // The other figures of the calls that lack a key come by subtraction, so that hundreds of keys cost little.
  void note_worst_without(const store::ChunkTags& tags, const Scope& scope, const std::string& key,
                          std::vector<Outlier>& worst) const {
    const auto column = std::ranges::find(tags.columns, key, &TagColumn::key);
    for (std::uint32_t index = 0; index < seen_.size(); ++index) {
      const Outlier& call = seen_[index].call;
      if (seen_[index].scope != &scope || !could_be_worst(worst, call.duration_ns) ||
          (column != tags.columns.end() && std::ranges::binary_search(column->calls, index)))
        continue;
      worst.insert(std::ranges::upper_bound(worst, call, slower), call);
      worst.resize(std::min(worst.size(), DurationSummary::max_outliers));
    }
  }

  static void count_call(Key& key, const TagValue& value, Group*& group, const Seen& seen) {
    if (group == nullptr) {
      group = &key.groups.at(key.grouping.group_of(value));
      if (!group->lowest || number_of(value) < number_of(*group->lowest)) group->lowest = value;
      if (!group->highest || number_of(value) > number_of(*group->highest)) group->highest = value;
    }
    group->calls.add(seen.call);
    if (key.run_group != group || key.run_goes_on_at != seen.number) key.run_is_counted = false;
    key.run_group = group;
    key.run_goes_on_at = seen.number + 1;
    if (!seen.is_slow) return;
    ++group->in_tail;
    group->periods_in_tail.set(seen.scope->periods.of(seen.call.end_ns));
    if (!std::exchange(key.run_is_counted, true)) ++group->runs_in_tail;
  }

  static void finish_key(const std::string& name, Key& key, const DurationSummary& all, ScopeTags& result) {
    DurationSummary with_key;
    std::int64_t in_tail = 0;
    bool has_numbers = false;
    for (std::size_t index = 0; index < key.groups.size(); ++index) {
      Group& group = key.groups[index];
      if (!group.lowest || !group.highest) continue;
      has_numbers = has_numbers || number_of(*group.lowest).has_value();
      TagGroup& added = result.groups.emplace_back(
          group_between(name, *group.lowest, *group.highest, key.grouping.is_rest(index), has_numbers));
      added.calls = group.calls.take();
      added.in_tail = group.in_tail;
      added.runs_in_tail = group.runs_in_tail;
      added.periods_in_tail = static_cast<int>(group.periods_in_tail.count());
      with_key.merge(result.groups.back().calls);
      in_tail += group.in_tail;
    }
    if (with_key.count == all.count) return;
    result.groups.emplace_back(group_without(name, all, with_key, std::move(key.worst_without))).in_tail =
        result.in_tail - in_tail;
  }

  static ScopeTags finish(Scope& scope) {
    const DurationSummary all = scope.calls.take();
    scope.result.p50_ns = all.percentile(Percentile::p50).value_or(0);
    for (auto& [name, key] : scope.keys) finish_key(name, key, all, scope.result);
    mark_suspects(scope.result, all.histogram);
    return std::move(scope.result);
  }

  Session& session_;
  std::map<NameId, Scope> scopes_;
  std::vector<Seen> seen_;  // by index in the chunk
};

// Stretches that are spread evenly over the part, and that together hold about `most_calls`.
void add_spread_over(Session& session, TimeRange part, std::int64_t most_calls,
                     std::vector<TimeRange>& stretches) {
  constexpr std::int64_t count = 16;
  const Nanos spacing_ns = part.length() / count + 1;
  for (Nanos from_ns = part.from; from_ns < part.to; from_ns += spacing_ns) {
    const TimeRange slice =
        part.within({session.next_call_from(from_ns).value_or(part.to), from_ns + spacing_ns});
    Nanos length_ns = millisecond;
    while (length_ns < slice.length() &&
           session.calls_near({slice.from, slice.from + 2 * length_ns}) <= most_calls / count)
      length_ns *= 2;
    if (!slice.empty()) stretches.push_back(slice.within({0, slice.from + length_ns}));
  }
}

}  // namespace

TagGroup group_between(const std::string& key, const TagValue& lowest, const TagValue& highest, bool is_rest,
                       bool key_has_numbers) {
  if (is_rest) return {key, std::nullopt, "(other values)"};
  const TagCondition condition(key, lowest, highest);
  // Digits that are text need their quotes only beside numbers.
  const auto* text = std::get_if<std::string>(&lowest);
  return {key, condition,
          text != nullptr && !key_has_numbers && parse_number(*text) ? *text : condition.value()};
}

TagGroup group_without(const std::string& key, const DurationSummary& all, const DurationSummary& with_key,
                       std::vector<Outlier> worst) {
  return {key,
          std::nullopt,
          "(not set)",
          {.count = all.count - with_key.count,
           .total_ns = all.total_ns - with_key.total_ns,
           .min_ns = all.min_ns,
           .histogram = histogram_without(all.histogram, with_key.histogram),
           .outliers = std::move(worst)}};
}

double ScopeTags::share_of(const TagGroup& group) const {
  if (group.seen) return group.seen->of_calls;
  return static_cast<double>(group.calls.count) / static_cast<double>(calls);
}

std::optional<double> ScopeTags::tail_share_of(const TagGroup& group) const {
  if (group.seen) return group.seen->of_tail;
  if (in_tail == 0) return std::nullopt;
  return static_cast<double>(group.in_tail) / static_cast<double>(in_tail);
}

TagAnalysis analyse_tags(Session& session, TimeRange range, std::optional<NameId> only,
                         std::optional<std::int64_t> most_calls) {
  range = range.within(session.progress().range());
  if (range.empty() || !TagReader(session).any()) return {};
  const std::vector<TimeRange> whole = unthinned_parts(session, range);
  const bool is_too_large = most_calls && session.progress().calls > *most_calls &&
                            (range == session.progress().range() || session.calls_near(range) > *most_calls);
  std::vector<TimeRange> parts = is_too_large ? std::vector<TimeRange>() : whole;
  for (const TimeRange part : is_too_large ? whole : std::vector<TimeRange>())
    add_spread_over(session, part, *most_calls / std::ssize(whole), parts);
  return {TagAnalyser(session, whole, only).run(parts), is_too_large || whole != std::vector{range}};
}

}  // namespace cs::query
