#include "query/causes.hpp"

#include "base/units.hpp"
#include "query/culprit_words.hpp"
#include "query/inner_calls.hpp"
#include "query/waits.hpp"
#include "query/words.hpp"

#include <fmt/ranges.h>

#include <cmath>

namespace cs::query {
namespace {

Nanos off_cpu_ns(const Breakdown& breakdown, Nanos duration_ns) {
  return duration_ns - breakdown.on_cpu_ns.value_or(duration_ns);
}

Cause cause_of(const Breakdown& call, const Breakdown& typical, Nanos duration_ns, Nanos excess_ns) {
  const Nanos queued_ns =
      call.span_queued_ns ? *call.span_queued_ns - typical.span_queued_ns.value_or(0) : -end_of_time;
  if (!call.on_cpu_ns) return 2 * queued_ns > excess_ns ? Cause::queued : Cause::unknown;
  const Nanos on_cpu_ns = *call.on_cpu_ns - typical.on_cpu_ns.value_or(0);
  Nanos blocked_ns = call.blocked_ns.value_or(0) - typical.blocked_ns.value_or(0);
  Nanos preempted_ns = call.preempted_ns.value_or(0) - typical.preempted_ns.value_or(0);
  // Counts alone do not split the time of a call that did both, so it goes to waits if there were more than
  // usual.
  if (!call.blocked_ns)
    (call.waits > typical.waits ? blocked_ns : preempted_ns) += off_cpu_ns(call, duration_ns);
  if (queued_ns > std::max({on_cpu_ns, blocked_ns, preempted_ns})) return Cause::queued;
  if (std::max(blocked_ns, preempted_ns) > on_cpu_ns)
    return blocked_ns >= preempted_ns ? Cause::blocked : Cause::preempted;
  const bool more_faults = call.page_faults > typical.page_faults.value_or(0);
  return more_faults && 2 * (call.in_faults_ns - typical.in_faults_ns) >= on_cpu_ns ? Cause::page_faults
                                                                                    : Cause::on_cpu;
}

Breakdown median_of(std::vector<Breakdown> all) {
  std::erase_if(all, [](const Breakdown& one) { return !one.on_cpu_ns && !one.span_queued_ns; });
  Breakdown result;
  const auto take = [&](auto field) {
    std::sort(all.begin(), all.end(),
              [&](const Breakdown& a, const Breakdown& b) { return a.*field < b.*field; });
    if (!all.empty()) result.*field = all[all.size() / 2].*field;
  };
  for (const auto field : {&Breakdown::on_cpu_ns, &Breakdown::preempted_ns, &Breakdown::blocked_ns,
                           &Breakdown::page_faults, &Breakdown::migrations, &Breakdown::span_queued_ns})
    take(field);
  for (const auto field : {&Breakdown::in_faults_ns, &Breakdown::waits}) take(field);
  return result;
}

// Of so many typical calls, those that `totals_ns` lacks never entered the scope.
Nanos median_among(std::size_t calls, std::vector<Nanos> totals_ns) {
  totals_ns.resize(calls);
  std::sort(totals_ns.begin(), totals_ns.end());
  return totals_ns[calls / 2];
}

Meanwhile meanwhile_of(ThreadId thread, std::optional<InnerCalls> paths) {
  Meanwhile meanwhile{thread};
  if (!paths) return meanwhile;
  paths->for_each(ran_first, [&](NameId name, std::uint32_t depth, const InnerTotals& totals) {
    meanwhile.calls.push_back({name, depth, totals.calls, totals.total_ns});
  });
  return meanwhile;
}

// "; meanwhile worker (4242) spent 12.9 ms in handle > log": the innermost scope that has most of the time.
std::string meanwhile_words(const Session& session, const Explanation& explained) {
  std::string words;
  Nanos most_ns = 0;
  for (const Meanwhile& meanwhile : explained.meanwhile) {
    std::vector<std::string_view> path;
    for (const InnerScope& scope : meanwhile.calls) {
      path.resize(scope.depth);
      path.emplace_back(session.name(scope.name).text);
      if (2 * scope.total_ns <= explained.call.outlier.duration_ns &&
          (scope.depth > 0 || scope.total_ns <= most_ns))
        continue;
      most_ns = std::max(most_ns, scope.total_ns);
      words = fmt::format(
          "; meanwhile {} spent {} in {}",
          explained.cause == Cause::queued ? "that thread" : thread_words(session.thread(meanwhile.thread)),
          format_duration(static_cast<double>(scope.total_ns)), fmt::join(path, " > "));
    }
  }
  return words;
}

std::string duration_text(Nanos duration_ns) { return format_duration(static_cast<double>(duration_ns)); }

}  // namespace

Explainer::Usual& Explainer::usual(NameId name) {
  const auto [entry, added] = usual_.try_emplace(name);
  if (added) {
    const DurationSummary all =
        durations_in(session_, Series::of(store::measure_of(session_.name(name).kind), name), {});
    entry->second = {all.percentile(Percentile::p50)};
  }
  return entry->second;
}

const std::vector<FoundCall>& Explainer::typical_calls(NameId name) {
  Usual& scope = usual(name);
  if (scope.calls) return *scope.calls;
  const Histogram::Bin middle = Histogram::bin_of(static_cast<double>(scope.median_ns.value_or(0)));
  // The end of a session is past any warming up, and is the last to lose its detail.
  const Nanos end_ns = session_.progress().end_ns;
  for (const Nanos from_ns : {end_ns - std::min(end_ns / 4, second), Nanos{0}}) {
    if (scope.calls && !scope.calls->empty()) break;
    scope.calls =
        pick_calls(session_, Series::of(store::measure_of(session_.name(name).kind), name),
                   {store::Bucket::at(from_ns).range().from, end_of_time}, {middle - 3, middle + 3}, {9});
  }
  return *scope.calls;
}

// A call that is no longer than the median has no excess, so all of it is explained.
Breakdown Explainer::typical_for(const Call& call) {
  Usual& scope = usual(call.name);
  if (call.duration_ns <= scope.median_ns.value_or(end_of_time)) return {};
  if (!scope.breakdown) {
    std::vector<Breakdown> near_median;
    for (const FoundCall& found : typical_calls(call.name)) near_median.push_back(breakdowns_.of(found));
    scope.breakdown = median_of(std::move(near_median));
  }
  return *scope.breakdown;
}

// A scope's own median would mislead where it takes another time under each of its parents.
CallPaths<std::vector<Nanos>>& Explainer::typical_paths(NameId name) {
  Usual& scope = usual(name);
  if (scope.paths) return *scope.paths;
  CallPaths<std::vector<Nanos>>& all = scope.paths.emplace();
  std::int64_t calls = 0;
  for (const FoundCall& found : typical_calls(name)) {
    std::optional<InnerCalls> inside = calls < most_inner_calls / 20
                                           ? calls_along(session_, found.call, routes_.of(found.call))
                                           : std::nullopt;
    if (!inside) continue;
    all[all.root].push_back(found.call.duration_ns);
    std::vector<std::size_t> nodes{all.root};
    inside->for_each(ran_first, [&](NameId inner, std::uint32_t depth, const InnerTotals& totals) {
      nodes.resize(depth + 1);
      all[nodes.emplace_back(all.child(nodes.back(), inner))].push_back(totals.total_ns);
      calls += totals.calls;
    });
  }
  return all;
}

void Explainer::look_at_both_ends(const Call& call, Explanation& result) {
  if (!result.route.first_thread || !call.moved || !session_.has_detail({call.start_ns, call.end_ns() + 1}))
    return;
  for (const ThreadId thread : {*result.route.first_thread, call.thread}) {
    Meanwhile meanwhile =
        meanwhile_of(thread, calls_within(session_, thread, {call.start_ns, call.end_ns()}));
    if (!meanwhile.calls.empty()) result.meanwhile.push_back(std::move(meanwhile));
  }
}

// A thread that was mostly outside its scopes may just have been idle.
void Explainer::look_at_queue(const Call& call, Explanation& result) {
  const std::optional<QueueWait> wait = main_queue_wait(result.route, {call.start_ns, call.end_ns()});
  if (!wait || !wait->next || !session_.has_detail(wait->during)) return;
  Meanwhile meanwhile = meanwhile_of(*wait->next, calls_ending_within(session_, *wait->next, wait->during));
  Nanos busy_ns = 0;
  for (const InnerScope& scope : meanwhile.calls) busy_ns += scope.depth == 0 ? scope.total_ns : 0;
  if (2 * busy_ns > wait->during.length()) return result.meanwhile.push_back(std::move(meanwhile));
  // An event loop that another task has blocked need be in no scope.
  const Call gap{call.name, *wait->next, wait->during.from, wait->during.length()};
  const Culprit other = culprits_.of_blocked({gap, gap.duration_ns}, {}, false);
  const auto is_for_work = [](const Wait& one) {
    const WaitKind kind = one.awaited.kind;
    return one.idle || (kind != WaitKind::sleep && kind != WaitKind::mutex && kind != WaitKind::file_sync &&
                        kind != WaitKind::file_read && kind != WaitKind::file_write);
  };
  if (other.activity.awaited && std::ranges::none_of(other.activity.waits, is_for_work))
    result.meanwhile_wait = waiting_words(session_, other, "");
}

void Explainer::look_inside(const Call& call, Explanation& result) {
  if (!result.route.is_known() || (call.self_ns == call.duration_ns && !call.span)) {
    result.where = call.name;
    return;
  }
  std::optional<InnerCalls> paths = session_.has_detail({call.start_ns, call.end_ns() + 1})
                                        ? calls_along(session_, call, result.route)
                                        : std::nullopt;
  if (!paths) return;
  const bool has_excess = call.duration_ns > result.median_ns.value_or(end_of_time);
  const Nanos excess_ns = call.duration_ns - (has_excess ? result.median_ns.value_or(0) : 0);
  CallPaths<std::vector<Nanos>>& typical = typical_paths(call.name);
  const std::size_t examples = typical[typical.root].size();
  std::vector<std::size_t> nodes{typical.root};

  result.where = call.name;
  Nanos most_ns = 0;
  std::optional<std::size_t> holder;  // a place in `inside`
  bool is_within_holder = true;
  paths->for_each(ran_first, [&](NameId name, std::uint32_t depth, const InnerTotals& totals) {
    nodes.resize(depth + 1);
    const std::size_t node = nodes.emplace_back(typical.child(nodes.back(), name));
    result.inside.push_back({name, depth, totals.calls, totals.total_ns,
                             examples > 0 ? median_among(examples, typical[node])
                                          : totals.calls * usual(name).median_ns.value_or(0)});
    const Nanos own_ns = totals.total_ns - (has_excess ? result.inside.back().typical_ns : 0);
    if (holder && depth <= result.inside[*holder].depth) is_within_holder = false;
    if (result.cause == Cause::queued || 2 * own_ns <= excess_ns || (!is_within_holder && own_ns <= most_ns))
      return;
    holder = result.inside.size() - 1;
    is_within_holder = true;
    most_ns = own_ns;
    result.where = name;
  });
  // A scope's parent is the nearest before it that is less deep.
  std::uint32_t depth = UINT32_MAX;
  for (std::size_t place = holder ? *holder + 1 : 0; place-- > 0;) {
    result.inside[place].holds_excess = result.inside[place].depth < depth;
    depth = std::min(depth, result.inside[place].depth);
  }
}

// With no typical call to go by, as much of the median as can be is taken to lie in this part.
PartOfCall Explainer::part_of(const Call& call, Nanos time_ns, std::optional<Nanos> typical_ns) {
  const Nanos median_ns = usual(call.name).median_ns.value_or(end_of_time);
  if (call.duration_ns <= median_ns) return {call, time_ns, 0};
  return {call, time_ns, typical_ns.value_or(std::min(median_ns, time_ns))};
}

Culprit Explainer::waits_of(const Call& call, Nanos blocked_ns, std::optional<Nanos> typical_ns,
                            bool follow) {
  const PartOfCall part = part_of(call, blocked_ns, typical_ns);
  std::span<const FoundCall> typical;
  if (part.typical_ns > 0 && culprits_.has_waits()) typical = typical_calls(call.name);
  return culprits_.of_blocked(part, typical, follow);
}

// With no records of context switches, a wait that holds most of the excess still shows that it was blocked.
void Explainer::find_cause(const FoundCall& found, Explanation& result, bool follow) {
  const Call& call = found.call;
  result.breakdown = breakdowns_.of(found);
  if (result.breakdown.on_cpu_ns || result.breakdown.span_queued_ns) result.typical = typical_for(call);
  result.cause = cause_of(result.breakdown, result.typical, call.duration_ns,
                          part_of(call, call.duration_ns, std::nullopt).excess_ns());
  if (result.cause == Cause::queued) {
    result.breakdown.why_unknown.clear();
    result.culprit.why_no_function = "it was queued, so no thread had entered it";
  }
  if (result.cause != Cause::unknown || !culprits_.has_waits() || !routes_.of(call).is_known()) return;
  result.culprit = waits_of(call, call.duration_ns, std::nullopt, follow);
  if (!result.culprit.coverage) result.culprit.why_no_function.clear();
  if (!result.culprit.activity.awaited) return;
  result.cause = Cause::blocked;
  result.breakdown.why_unknown.clear();
}

void Explainer::find_culprit(const Call& call, Explanation& result) {
  const Breakdown& own = result.breakdown;
  Culprit& culprit = result.culprit;
  if (!own.on_cpu_ns || result.cause == Cause::queued) return;
  if (result.cause == Cause::preempted) {
    // On a crowded machine, a call that computes for longer is preempted for longer still.
    const PartOfCall running = part_of(call, *own.on_cpu_ns, result.typical.on_cpu_ns);
    const Nanos excess_ns = call.duration_ns - result.median_ns.value_or(0);
    if (running.excess_ns() >= std::max({millisecond, running.typical_ns, excess_ns / 8}))
      culprit = culprits_.of_running(running, result.median_ns.value_or(0));
    if (culprit.activity.function() == nullptr)
      culprit = {.why_no_function = "it was preempted, which is no function's doing"};
    culprit.coverage.reset();
    culprit.rival = own.is_stolen ? Rival{.is_hypervisor = true}
                                  : rival_of(session_, own.most_preempted.thread, own.most_preempted.during);
  } else if (result.cause == Cause::blocked) {
    culprit = waits_of(call, own.blocked_ns.value_or(off_cpu_ns(own, call.duration_ns)),
                       result.typical.blocked_ns, true);
  } else {
    culprit = culprits_.of_running(part_of(call, *own.on_cpu_ns, result.typical.on_cpu_ns),
                                   result.median_ns.value_or(0));
  }
}

void Explainer::explain_stall(Explanation& result) {
  const bool blocked = session_.name(result.call.name).stall == StallKind::blocked;
  const Nanos duration_ns = result.call.outlier.duration_ns;
  result.cause = blocked ? Cause::blocked : Cause::preempted;
  result.breakdown = {0, blocked ? 0 : duration_ns, blocked ? duration_ns : 0, 0};
  const Call stall{result.call.name, result.call.outlier.thread, result.call.start_ns(), duration_ns};
  if (blocked) {
    result.culprit = culprits_.of_blocked({stall, duration_ns}, {});
  } else {
    result.culprit.rival = rival_of(session_, stall.thread, {stall.start_ns, stall.end_ns()});
  }
}

void Explainer::put_in_words(Explanation& result) const {
  const Breakdown& breakdown = result.breakdown;
  const Nanos duration_ns = result.call.outlier.duration_ns;
  const Nanos median_ns = result.median_ns.value_or(0);

  const std::array<std::string, cause_names.size()> words{
      "blocked " + duration_text(breakdown.blocked_ns.value_or(off_cpu_ns(breakdown, duration_ns))),
      "preempted " + duration_text(breakdown.preempted_ns.value_or(off_cpu_ns(breakdown, duration_ns))),
      format_count_of(breakdown.page_faults.value_or(0), "page fault"),
      "on CPU " + duration_text(breakdown.on_cpu_ns.value_or(0)),
      "queued " + duration_text(breakdown.span_queued_ns.value_or(0)),
      "cause unknown"};
  const NameKind kind = session_.name(result.call.name).kind;
  const Culprit& culprit = result.culprit;
  // Beside a function, the call's own scope says nothing more.
  std::string_view scope;
  if (result.where && (result.where != result.call.name || culprit.activity.function() == nullptr))
    scope = session_.name(*result.where).text;
  if (culprit.activity.awaited) {
    result.brief = waiting_words(session_, culprit, scope);
  } else if (result.cause == Cause::queued) {
    result.brief = words.at(index_of(Cause::queued)) +
                   queue_words(session_, result.route, {result.call.start_ns(), result.call.outlier.end_ns}) +
                   meanwhile_words(session_, result) +
                   (result.meanwhile_wait.empty() ? "" : "; meanwhile that thread " + result.meanwhile_wait);
  } else if (!result.meanwhile.empty()) {
    result.brief = words.at(index_of(Cause::unknown)) + meanwhile_words(session_, result);
  } else if (result.cause == Cause::unknown && result.where) {
    result.brief = fmt::format("spent in {}, cause unknown", scope);
  } else if (result.cause == Cause::preempted && culprit.activity.stack) {
    result.brief = fmt::format("{}{}, and {}{}", words.at(index_of(Cause::preempted)),
                               culprit.rival ? " by " + rival_words(session_, *culprit.rival) : "",
                               words.at(index_of(Cause::on_cpu)), place_words(culprit.activity, scope));
  } else if (kind != NameKind::stall && kind != NameKind::event_type) {
    const double covered_ns =
        culprit.coverage.value_or(0) * static_cast<double>(breakdown.on_cpu_ns.value_or(0));
    const bool is_shared =
        culprit.activity.stack && static_cast<double>(culprit.activity.time_ns) < 0.8 * covered_ns;
    result.brief = words.at(index_of(result.cause)) + (is_shared ? ", with most of the excess" : "") +
                   place_words(culprit.activity, scope);
    if (culprit.rival && (culprits_.is_watched() || culprit.rival->is_hypervisor))
      result.brief += (scope.empty() ? " by " : ", by ") + rival_words(session_, *culprit.rival);
  }
  result.line = duration_text(duration_ns);
  if (median_ns > 0) {
    const double times = static_cast<double>(duration_ns) / static_cast<double>(median_ns);
    result.line += fmt::format(", {:.{}f}× the median", times, times < 10 ? 1 : 0);
  }
  if (!result.brief.empty()) result.line += ": " + result.brief;
  if (const std::string coverage = coverage_words(culprit); !coverage.empty()) result.line += "; " + coverage;
  if (result.cause == Cause::on_cpu || result.cause == Cause::page_faults) {
    const std::string doubt = breakdowns_.steals().doubt_about(
        {result.call.start_ns(), result.call.outlier.end_ns}, duration_ns - median_ns);
    if (!doubt.empty()) result.line += "; " + doubt;
  }
  if (result.cause == Cause::page_faults && result.call.start_ns() < probe_faults_until_ns(session_))
    result.line += "; they may be the probe's own, as the recorder had fallen behind";
  if (result.suspect) result.line += "; " + result.suspect->text();
}

Explanation Explainer::explain(const WorstCall& call) {
  Explanation result{call, usual(call.name).median_ns};
  const NameKind kind = session_.name(call.name).kind;
  if (kind == NameKind::stall) {
    explain_stall(result);
  } else if (std::optional<FoundCall> found =
                 kind != NameKind::event_type ? find_call(session_, call) : std::nullopt) {
    find_cause(*found, result, true);
    find_culprit(found->call, result);
    result.counts = std::move(found->counts);
    if (kind == NameKind::scope) {
      result.route = routes_.of(found->call);
      look_inside(found->call, result);
      if (!result.route.is_known()) look_at_both_ends(found->call, result);
      if (result.cause == Cause::queued) look_at_queue(found->call, result);
      result.tags = TagReader(session_).of(found->place);
    }
  } else if (kind != NameKind::event_type) {
    result.breakdown.why_unknown =
        call.folded ? "a full ring folded it" : "--max-size has dropped its detail";
    if (kind == NameKind::scope && !call.folded)
      result.tags = store::tags_of_worst_call(session_, call.name, call.outlier);
  }
  if (result.culprit.activity.function() == nullptr && result.culprit.why_no_function.empty())
    result.culprit.why_no_function = result.breakdown.why_unknown;
  const Nanos preempted_ns =
      result.cause == Cause::preempted
          ? result.breakdown.preempted_ns.value_or(off_cpu_ns(result.breakdown, call.outlier.duration_ns))
          : 0;
  result.suspect = suspects_->of(session_, call, result.tags, preempted_ns);
  put_in_words(result);
  return result;
}

Series Explainer::series_of(NameId scope) const {
  return Series::of(store::measure_of(session_.name(scope).kind), scope);
}

std::vector<FoundCall> Explainer::calls_of_tail(NameId scope, TimeRange range, std::int64_t most_calls,
                                                const DurationSummary& all, Tail& tail) {
  const Bins above = tail_of(all);
  tail.calls = above.count_in(all.histogram);
  if (tail.calls == 0) return {};
  return some_calls_in(session_, series_of(scope), range, above, tail.calls, most_calls);
}

Explanation Explainer::place_of(const FoundCall& found) {
  const Call& call = found.call;
  Explanation explained{{call.name, {call.duration_ns, call.end_ns(), call.thread}},
                        usual(call.name).median_ns};
  find_cause(found, explained, true);
  find_culprit(call, explained);
  if (session_.name(call.name).kind == NameKind::scope) {
    explained.route = routes_.of(call);
    look_inside(call, explained);
  }
  return explained;
}

// A few of the worst calls may hold most of the excess, and a sample would miss them or multiply them.
Tail Explainer::explain_tail(NameId scope, TimeRange range, std::int64_t most_calls,
                             const std::function<void(const Explanation&, double)>& visit) {
  constexpr std::size_t always_examined = 32;
  const DurationSummary all = durations_in(session_, series_of(scope), range);
  Tail tail;
  std::vector<FoundCall> sample = calls_of_tail(scope, range, most_calls, all, tail);
  const auto examine = [&](FoundCall found, double weight) {
    found.call.name = scope;
    const Explanation explained = place_of(found);
    ++tail.by_cause.at(index_of(explained.cause));
    ++tail.examined;
    visit(explained, weight);
  };
  if (std::ssize(sample) < tail.calls) {
    const Bins above = tail_of(all);
    for (const WorstCall& worst :
         worst_calls(session_, series_of(scope).measure, scope, range, always_examined)) {
      const std::optional<FoundCall> found =
          above.hold(worst.outlier.duration_ns) ? find_call(session_, worst) : std::nullopt;
      if (!found) continue;
      examine(*found, 1);
      std::erase_if(sample, [&](const FoundCall& picked) {
        return Outlier{picked.call.duration_ns, picked.call.end_ns(), picked.call.thread} == worst.outlier;
      });
    }
  }
  const auto others = static_cast<double>(tail.calls - tail.examined);
  for (const FoundCall& found : sample) examine(found, others / static_cast<double>(sample.size()));
  return tail;
}

Tail Explainer::tail(NameId scope, TimeRange range, std::int64_t most_calls) {
  return tail(scope, range, most_calls, durations_in(session_, series_of(scope), range));
}

Tail Explainer::tail(NameId scope, TimeRange range, std::int64_t most_calls, const DurationSummary& all) {
  Tail tail;
  for (const FoundCall& found : calls_of_tail(scope, range, most_calls, all, tail)) {
    Explanation explained;
    find_cause(found, explained, false);
    ++tail.by_cause.at(index_of(explained.cause));
    ++tail.examined;
  }
  return tail;
}

std::string describe(const Tail& tail) {
  constexpr std::array<const char*, cause_names.size()> words{"blocked", "preempted", "page faults",
                                                              "on CPU",  "queued",    "unknown"};
  std::multimap<std::int64_t, const char*, std::greater<>> by_count;
  for (std::size_t cause = 0; cause < words.size(); ++cause) {
    if (tail.by_cause.at(cause) > 0) by_count.emplace(tail.by_cause.at(cause), words.at(cause));
  }
  std::vector<std::string> parts;
  for (const auto& [count, word] : by_count)
    parts.push_back(fmt::format("{} {}",
                                share_words(static_cast<double>(count) / static_cast<double>(tail.examined),
                                            tail.examined < tail.calls),
                                word));
  return fmt::to_string(fmt::join(parts, ", "));
}

}  // namespace cs::query
