#include "query/tag_analysis.hpp"

#include "base/units.hpp"
#include "query/tag_groups.hpp"

#include <bitset>
#include <cmath>

namespace cs::query {
namespace {

using TagColumn = store::ChunkTags::Column;

// The test for a suspect. docs/tags.md states it.
constexpr double least_excess_share = 0.2;
constexpr double false_alarm_rate = 0.001;
constexpr int least_periods = 5;

// The chance of `least` or more successes in `trials`, which is above the mean.
double binomial_tail(std::int64_t least, std::int64_t trials, double chance) {
  double log_term = static_cast<double>(least) * std::log(chance) +
                    static_cast<double>(trials - least) * std::log1p(-chance);
  for (std::int64_t taken = 1; taken <= least; ++taken)
    log_term += std::log(static_cast<double>(trials - least + taken) / static_cast<double>(taken));
  double sum = 0;
  double term = std::exp(log_term);
  for (std::int64_t successes = least; successes <= trials && term > sum * 1e-9; ++successes) {
    sum += term;
    term *=
        static_cast<double>(trials - successes) / static_cast<double>(successes + 1) * chance / (1 - chance);
  }
  return sum;
}

// A burst of slow calls says little about the value that they happened to have, so each run counts as one
// call.
bool is_suspect(const ScopeTags& scope, const TagGroup& group) {
  const double share = scope.share_of(group);
  const std::int64_t trials = scope.in_tail - group.in_tail + group.runs_in_tail;
  return group.condition && scope.tail_share_of(group) >= share + least_excess_share &&
         std::min<std::int64_t>(group.runs_in_tail, group.periods_in_tail) >= least_periods &&
         static_cast<double>(group.runs_in_tail) > share * static_cast<double>(trials) &&
         binomial_tail(group.runs_in_tail, trials, share) * static_cast<double>(scope.groups.size()) <
             false_alarm_rate;
}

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

  // Returns whether the call is in that bin or above it.
  bool add(Nanos duration_ns) {
    const Histogram::Bin bin = Histogram::bin_of(static_cast<double>(duration_ns));
    if (bin == bin_) ++in_bin_[duration_ns];
    return bin >= bin_;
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
    each_chunk(parts, &TagAnalyser::survey);
    for (auto& [id, scope] : scopes_) {
      scope.result.p99_ns = scope.p99.value();
      scope.periods.settle();
      for (auto& [name, key] : scope.keys) {
        key.grouping.settle();
        key.groups.resize(key.grouping.size());
      }
    }
    each_chunk(parts, &TagAnalyser::count);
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
    // The run that the latest call with this key belongs to.
    const Group* run_group = nullptr;
    std::int64_t run_goes_on_at = 0;  // among the scope's calls
    bool run_is_counted = false;
  };
  struct Scope {
    explicit Scope(const DurationSummary& all) : p99(all) {}
    ExactP99 p99;
    Periods periods;
    std::map<std::string, Key> keys;
    ScopeTags result;
  };
  // A call of a chunk. `scope` is null if it is of no interest.
  struct Seen {
    Scope* scope = nullptr;
    Outlier call;
    std::int64_t number = 0;  // among the scope's calls
    bool is_slow = false;
  };

  void each_chunk(std::span<const TimeRange> parts, void (TagAnalyser::*take)(const store::ChunkTags&)) {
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
      seen.is_slow = seen.scope->p99.add(seen.call.duration_ns);
      seen.scope->periods.add(seen.call.end_ns);
    }
    struct Counts {
      std::int64_t calls = 0;
      std::int64_t slow = 0;
    };
    for (const TagColumn& column : tags.columns) {
      const auto add = [](Key&, const TagValue&, Counts& counts, const Seen& seen) {
        counts = {counts.calls + 1, counts.slow + (seen.is_slow ? 1 : 0)};
      };
      for (const auto& [scope, by_value] : each_tag<Counts>(column, add)) {
        TagGrouping& grouping = scope->keys[column.key].grouping;
        for (const auto& [value, counts] : by_value)
          grouping.survey(column.values[value], counts.calls, counts.slow);
      }
    }
  }

  void count(const store::ChunkTags& tags) {
    for (Seen& seen : seen_) {
      if (seen.scope == nullptr) continue;
      ScopeTags& result = seen.scope->result;
      seen.number = result.calls++;
      seen.is_slow = seen.call.duration_ns > result.p99_ns;
      result.in_tail += seen.is_slow ? 1 : 0;
    }
    for (const TagColumn& column : tags.columns) each_tag<Group*>(column, count_call);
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

  static ScopeTags finish(Scope& scope) {
    ScopeTags& result = scope.result;
    for (auto& [name, key] : scope.keys) {
      for (std::size_t index = 0; index < key.groups.size(); ++index) {
        Group& group = key.groups[index];
        if (!group.lowest || !group.highest) continue;
        result.groups.push_back({name,
                                 key.grouping.is_rest(index)
                                     ? std::nullopt
                                     : std::optional(TagCondition(name, *group.lowest, *group.highest)),
                                 group.calls.take(), group.in_tail, group.runs_in_tail,
                                 static_cast<int>(group.periods_in_tail.count())});
      }
    }
    for (TagGroup& group : result.groups) group.is_suspect = is_suspect(result, group);
    return std::move(result);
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

double ScopeTags::share_of(const TagGroup& group) const {
  return static_cast<double>(group.calls.count) / static_cast<double>(calls);
}

std::optional<double> ScopeTags::tail_share_of(const TagGroup& group) const {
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

std::string Suspect::text() const {
  const char* about = is_estimate ? "~" : "";
  return fmt::format("{} is {}{} of calls and {}{} of the tail", condition.text(), about, format_share(share),
                     about, format_share(tail_share));
}

const TagAnalysis& Suspects::analysis_for(Session& session, NameId scope) {
  constexpr std::int64_t enough_of_a_scope = 5000;
  const store::Progress& now = session.progress();
  // A live session is looked at again and again, on CPUs that the recorded program may need.
  const std::int64_t first_look_calls = now.state == store::SessionState::recording ? 200'000 : 1'000'000;
  const std::int64_t closer_look_calls = 30 * first_look_calls;
  if (!as_of_ || as_of_->state != now.state || now.calls > as_of_->calls + as_of_->calls / 4) {
    of_all_ = analyse_tags(session, {}, std::nullopt, first_look_calls);
    closer_looks_.clear();
    calls_left_ = 2 * closer_look_calls;
    as_of_ = now;
  }
  const auto [closer, is_new] = closer_looks_.try_emplace(scope);
  const auto seen = of_all_.scopes.find(scope);
  if (is_new && as_of_->calls > first_look_calls &&
      (seen == of_all_.scopes.end() || seen->second.calls < enough_of_a_scope)) {
    const std::int64_t its_calls = durations_in(session, Series::of(Measure::calls, scope), {}).count;
    // The stretches may hold as few as half the calls that are asked for.
    const std::int64_t wanted =
        std::min(now.calls / std::max<std::int64_t>(its_calls, 1), closer_look_calls) * 2 * enough_of_a_scope;
    const std::int64_t calls = std::min({wanted, now.calls, closer_look_calls, calls_left_});
    // With fewer, its tail is too short to have a suspect.
    if (its_calls >= std::int64_t{100} * least_periods && calls > first_look_calls) {
      calls_left_ -= calls;
      closer->second = analyse_tags(session, {}, scope, calls);
    }
  }
  return closer->second ? *closer->second : of_all_;
}

std::optional<Suspect> Suspects::of(Session& session, const WorstCall& call, const Tags& tags) {
  if (tags.empty()) return std::nullopt;
  const TagAnalysis& analysis = analysis_for(session, call.name);
  const auto found = analysis.scopes.find(call.name);
  if (found == analysis.scopes.end() || call.outlier.duration_ns <= found->second.p99_ns) return std::nullopt;
  const ScopeTags& scope = found->second;
  std::optional<Suspect> strongest;
  for (const TagGroup& group : scope.groups) {
    if (!group.is_suspect) continue;
    const Suspect suspect{group.condition.value(), scope.share_of(group),
                          scope.tail_share_of(group).value_or(0),
                          analysis.is_estimate || session.progress().calls != as_of_->calls};
    if (suspect.condition.holds_for(tags) &&
        (!strongest || suspect.tail_share - suspect.share > strongest->tail_share - strongest->share))
      strongest = suspect;
  }
  return strongest;
}

}  // namespace cs::query
