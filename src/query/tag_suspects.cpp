#include "query/tag_suspects.hpp"

#include "query/words.hpp"

#include <cmath>
#include <numeric>

namespace cs::query {
namespace {

constexpr double least_excess_share = 0.2;
constexpr double false_alarm_rate = 0.001;

// The chance of `least` or more successes in `trials`, which is above the mean.
double binomial_tail(std::int64_t least, std::int64_t trials, double chance) {
  double log_term = static_cast<double>(least) * std::log(chance) +
                    static_cast<double>(trials - least) * std::log1p(-chance);
  const auto log_factorial = [](std::int64_t number) {
    int sign = 0;
    return lgamma_r(static_cast<double>(number + 1), &sign);
  };
  log_term += log_factorial(trials) - log_factorial(least) - log_factorial(trials - least);
  double sum = 0;
  double term = std::exp(log_term);
  for (std::int64_t successes = least; successes <= trials && term > sum * 1e-9; ++successes) {
    sum += term;
    term *=
        static_cast<double>(trials - successes) / static_cast<double>(successes + 1) * chance / (1 - chance);
  }
  return sum;
}

bool is_far_above(double share_of_slow, double share) {
  return share_of_slow >= std::min(share + least_excess_share, 2 * share);
}

// A burst of slow calls says little about the value that they happened to have, so each run counts as one
// call.
bool is_beyond_chance(const ScopeTags& scope, const TagGroup& group) {
  const double share = scope.share_of(group);
  const std::int64_t trials = scope.in_tail - group.in_tail + group.runs_in_tail;
  return std::min<std::int64_t>(group.runs_in_tail, group.periods_in_tail) >= least_times_in_tail &&
         static_cast<double>(group.runs_in_tail) > share * static_cast<double>(trials) &&
         binomial_tail(group.runs_in_tail, trials, share) * static_cast<double>(scope.groups.size()) <
             false_alarm_rate;
}

// Where the p99 falls among many calls that take nearly the same time, a value that adds a nanosecond can
// fill the tail. Such a value is no more common than usual among the calls that are almost as slow.
double share_of_almost_as_slow(const TagGroup& group, const Histogram& all) {
  constexpr Histogram::Bin almost_bins = 4;  // about 5%
  const Histogram::Bin from =
      group.calls.histogram.bin_at_rank(group.calls.count - group.in_tail / 2).value_or(0) - almost_bins;
  const auto count_in = [from](const Histogram& histogram) {
    double count = 0;
    for (const Histogram::Entry& entry : histogram.entries())
      count += entry.bin >= from ? static_cast<double>(entry.count) : 0;
    return count;
  };
  return count_in(group.calls.histogram) / count_in(all);
}

}  // namespace

void mark_suspects(ScopeTags& scope, const Histogram& all) {
  std::map<std::string, double> excess_of_key;
  for (TagGroup& group : scope.groups) {
    const double share = scope.share_of(group);
    const double tail_share = scope.tail_share_of(group).value_or(0);
    group.is_suspect = group.condition && is_far_above(tail_share, share) && is_beyond_chance(scope, group) &&
                       is_far_above(share_of_almost_as_slow(group, all), share);
    if (group.is_suspect) excess_of_key[group.key] += tail_share - share;
  }
  for (TagGroup& group : scope.groups)
    group.is_suspect = group.is_suspect && excess_of_key[group.key] >= least_excess_share;
}

std::string Suspect::text() const {
  return fmt::format("{}={} is {} of calls and {} of the tail", shortened(condition.key()),
                     shortened(condition.value()), share_words(share, is_estimate),
                     share_words(tail_share, is_estimate));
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
    if (its_calls >= std::int64_t{100} * least_times_in_tail && calls > first_look_calls) {
      calls_left_ -= calls;
      closer->second = analyse_tags(session, {}, scope, calls);
    }
  }
  return closer->second ? *closer->second : of_all_;
}

std::optional<Suspect> Suspects::of(Session& session, const WorstCall& call, const Tags& tags,
                                    Nanos preempted_ns) {
  if (tags.empty()) return std::nullopt;
  const TagAnalysis& analysis = analysis_for(session, call.name);
  const auto found = analysis.scopes.find(call.name);
  if (found == analysis.scopes.end() || call.outlier.duration_ns <= found->second.p99_ns) return std::nullopt;
  const ScopeTags& scope = found->second;
  const Nanos own_ns = call.outlier.duration_ns - preempted_ns;
  if (own_ns < preempted_ns / 4 || own_ns < std::midpoint(scope.p50_ns, scope.p99_ns)) return std::nullopt;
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
