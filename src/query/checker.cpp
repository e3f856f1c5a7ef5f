#include "query/checker.hpp"

#include "base/text.hpp"
#include "query/digest.hpp"
#include "query/turns.hpp"
#include "query/waits.hpp"

#include <fmt/ranges.h>

namespace cs::query {
namespace {

using formula::Budget;
using formula::Relation;
using formula::Statistic;

std::string_view relation_words(Relation relation) {
  switch (relation) {
    case Relation::below: return "below";
    case Relation::at_most: return "at most";
    case Relation::above: return "above";
    case Relation::at_least: break;
  }
  return "at least";
}

}  // namespace

std::optional<double> value_of(Statistic statistic, const ScopeStats& stats) {
  if (const std::optional<Percentile> percentile = formula::percentile_of(statistic))
    return stats.detailed.percentile(*percentile);
  if (statistic == Statistic::count) return static_cast<double>(stats.count());
  if (statistic == Statistic::mean) return stats.mean_ns();
  return stats.max_ns();
}

Statistic statistic_of_turns(const std::string& figure) {
  const std::optional<Statistic> statistic = formula::statistic_named(figure);
  if (!statistic)
    throw Error("turns have no '{}', but only {}", figure, fmt::join(formula::statistics, ", "));
  return *statistic;
}

std::optional<WorstCall> worst_among(NameId name, const ScopeStats& stats) {
  if (stats.folded.max_ns > stats.detailed.max())
    return WorstCall{name, {stats.folded.max_ns.value_or(0)}, true};
  if (stats.detailed.outliers.empty()) return std::nullopt;
  return WorstCall{name, stats.detailed.outliers.front()};
}

Checker::Checker(Session& session, const Question& question, int failures_to_explain)
    : session_(session), snapshot_(session), question_(question), left_to_explain_(failures_to_explain) {
  if (!question.formulas.empty()) counters();  // A mistake in one is an error, whatever is judged.
  std::vector<std::pair<Nanos, const std::string*>> by_cost;
  by_cost.reserve(stats_.size());
  scopes_.reserve(stats_.size());
  for (const auto& [id, stats] : stats_) {
    const std::string& name = session.name(id).text;
    scopes_.emplace(name, id);
    by_cost.emplace_back(stats.busy_ns().value_or(stats.total_ns()), &name);
  }
  std::ranges::sort(by_cost, [](const auto& a, const auto& b) {
    return a.first != b.first ? a.first > b.first : *a.second < *b.second;
  });
  scope_names_.reserve(by_cost.size());
  for (const auto& [cost_ns, name] : by_cost) scope_names_.push_back(*name);
}

void Checker::add_caveats(std::string_view label, Notices& notices) const {
  Notices all = caveats_of(session_);
  if (range_ != question_.range)
    all.push_back(fmt::format(
        "the range was widened to run from {:.9f} s to {:.9f} s, because there is no detail at its edges",
        to_seconds(range_.from), to_seconds(std::min(range_.to, session_.progress().range().to))));
  tell_hung_scopes(hung_, all);
  if (session_.progress().state == store::SessionState::recording)
    all.emplace_back("the session is not of a whole run: it is still being recorded");
  if (folded_in(session_, std::nullopt, range_) > 0)
    all.emplace_back("a full ring folded some calls, and the percentiles leave them out");
  for (const std::string& caveat : all) notices.push_back(fmt::format("{}{}", label, caveat));
}

std::map<std::string, std::pair<NameId, ScopeStats>> Checker::pools() const {
  std::map<std::string, std::pair<NameId, ScopeStats>> all;
  for (auto& [id, stats] : scope_stats(session_, range_, NameKind::pool))
    all[session_.name(id).text] = {id, std::move(stats)};
  return all;
}

std::span<const Block> Checker::blocks(NameId name) {
  const NameKind kind = session_.name(name).kind;
  const auto [known, added] = blocks_.try_emplace(kind);
  if (added) {
    known->second = kind == NameKind::scope
                        ? blocks_of(session_, range_, stats_)
                        : blocks_of(session_, range_, scope_stats(session_, range_, kind), kind);
  }
  return known->second[name];
}

Finding Checker::of_turns(const std::string& pattern, const std::string& figure) const {
  const Statistic statistic = statistic_of_turns(figure);
  Finding finding{
      .scope = pattern, .figure = figure, .is_time = statistic != Statistic::count, .is_of_turns = true};
  ScopeStats all;
  bool matched = false;
  for (const auto& [id, stats] : scope_stats(session_, range_, NameKind::turn)) {
    if (!turn_pattern_matches(pattern, session_.name(id).text)) continue;
    matched = true;
    if (stats.max_ns() > all.max_ns()) finding.worst = worst_among(id, stats);
    all.detailed.merge(stats.detailed);
    // A thread that has never waited is not stuck in a turn: it has none.
    if (stats.count() > 0) all.open_ns = std::max(all.open_ns, stats.open_ns);
  }
  // A deadlock may have begun before the recording, or in a thread's first turn.
  for (const Deadlock& deadlock :
       statistic == Statistic::max ? deadlocks(session_) : std::vector<Deadlock>()) {
    for (const Wait& wait : deadlock.cycle) {
      const Thread& thread = session_.thread(wait.thread);
      if (!turn_pattern_matches(pattern, turn_text(thread.name, thread.tid))) continue;
      matched = true;
      all.open_ns = std::max(all.open_ns, wait.during.within(range_).length());
    }
  }
  if (!matched) refuse_pattern(pattern);
  finding.never_ended = statistic == Statistic::max && all.open_ns > all.max_ns().value_or(0);
  finding.value = finding.never_ended ? static_cast<double>(all.open_ns) : value_of(statistic, all);
  return finding;
}

Finding Checker::of_scope(const std::string& scope, const std::string& figure) {
  if (is_turn_pattern(scope) && !has_scope(scope) && !is_recorded(scope)) return of_turns(scope, figure);
  if (!has_scope(scope) && is_recorded(scope)) throw Error("'{}' has no calls in the range", scope);
  if (!has_scope(scope))
    throw Error("it names no recorded scope: there is no '{}'.{}", scope,
                scope_names_.empty() && leading_turns(session_)
                    ? fmt::format(" A thread's turns are named like 'turn: {}'.", scope)
                    : suggest_if_near(scope, scope_names_));
  const std::optional<Statistic> statistic = formula::statistic_named(figure);
  if (!statistic) return of_column(scope, figure);
  if (const auto hang = hung_.find(scope); statistic == Statistic::max && hang != hung_.end()) {
    return {.scope = scope,
            .figure = figure,
            .value = static_cast<double>(hang->second.age_ns),
            .is_time = true,
            .never_ended = true};
  }
  const bool is_time = statistic != Statistic::count;
  const ScopeStats& stats = stats_.at(id_of(scope));
  return {.scope = scope,
          .figure = figure,
          .value = is_time && !axis_.is_time() ? std::nullopt : value_of(*statistic, stats),
          .is_time = is_time,
          .worst = worst_of(scope)};
}

Finding Checker::find(const Budget& budget) {
  if (budget.scope) return of_scope(*budget.scope, budget.figure);
  std::vector<std::string> counter_names;
  for (const CounterFigures& counter : counters()) {
    if (counter.name == budget.figure)
      return {std::nullopt, budget.figure, number_in(cell(counter.worst)), counter.unit == "ns",
              counter.estimated};
    counter_names.push_back(counter.name);
  }
  const std::size_t dot = budget.figure.rfind('.');
  if (dot != std::string::npos) return of_scope(budget.figure.substr(0, dot), budget.figure.substr(dot + 1));
  if (has_scope(budget.figure) || is_turn_pattern(budget.figure))
    throw Error("it needs a statistic, as in '{}.p99'", budget.figure);
  throw Error("it names no recorded scope, counter or formula.{}",
              suggest_if_near(budget.figure, counter_names));
}

CheckResult Checker::judge(const Finding& finding, bool passed, double limit,
                           const std::string& limit_words) {
  const std::string label = (finding.scope ? *finding.scope + "." : "") + finding.figure;
  // A figure that fails by less than its three digits show is given in full.
  const bool looks_equal =
      !passed && finding.value && finding.format(*finding.value) == finding.format(limit);
  const std::string value = !finding.value ? "has no value"
                            : looks_equal
                                ? fmt::format("is {}{}", *finding.value, finding.is_time ? " ns" : "")
                                : "is " + finding.format(*finding.value);
  const std::string_view remark = finding.estimated      ? ", as an estimate"
                                  : !finding.never_ended ? ""
                                  : finding.is_of_turns  ? ", for a turn that never ended"
                                                         : ", for a call that never ended";
  CheckResult result{.outcome = passed ? CheckResult::Outcome::passed : CheckResult::Outcome::failed,
                     .scope = finding.scope,
                     .figure = finding.figure,
                     .value = finding.value,
                     .limit = limit,
                     .message = fmt::format("{} {}{}; {}", label, value, remark, limit_words)};
  if (finding.value) result.value_text = (finding.estimated ? "~" : "") + finding.format(*finding.value);
  if (passed || finding.never_ended || !finding.worst) return result;
  // Only its fold says when a folded call was.
  const std::vector<WorstCall> folded =
      finding.worst->folded && left_to_explain_ > 0
          ? worst_calls(session_, Measure::calls, finding.worst->name, range_, 1)
          : std::vector<WorstCall>();
  const WorstCall worst = folded.empty() ? *finding.worst : folded.front();
  result.worst_call = describe_worst(worst);
  if (!worst.folded) result.worst = worst;
  return result;
}

CheckResult Checker::judge_budget(const std::string& text) {
  const Budget budget = formula::parse_budget(text);
  try {
    const Finding finding = find(budget);
    if (finding.is_time != budget.is_time)
      throw Error(finding.is_time ? "it is on a time, so it needs a unit: ns, us, µs, ms or s"
                                  : "it is on a plain number, which has no unit");
    has_judged_turns_ |= finding.is_of_turns;
    return judge(
        finding, finding.value && budget.allows(*finding.value), budget.limit,
        fmt::format("it has to be {} {}", relation_words(budget.relation), finding.format(budget.limit)));
  } catch (const Error& error) {
    return {.scope = budget.scope,
            .figure = budget.figure,
            .limit = budget.limit,
            .message = fmt::format("the budget '{}' cannot be checked: {}", budget.text, error.what())};
  }
}

std::vector<CheckResult> Checker::judge_each(std::span<const std::string> budgets) {
  std::vector<CheckResult> results;
  for (const std::string& text : budgets) {
    try {
      results.push_back(judge_budget(text));
    } catch (const Error& error) {
      results.push_back({.message = error.what()});
    }
  }
  return results;
}

const std::vector<CounterFigures>& Checker::counters() {
  if (!counters_) counters_ = counter_figures(session_, question_.range, question_.formulas);
  return *counters_;
}

std::optional<WorstCall> Checker::worst_of(const std::string& scope) const {
  return axis_.is_time() ? worst_among(id_of(scope), stats_.at(id_of(scope))) : std::nullopt;
}

Finding Checker::of_column(const std::string& scope, const std::string& figure) {
  if (columns_.columns.empty()) {
    columns_ = answer(session_, "scopes", question_);
    for (std::size_t row = 0; row < columns_.rows.size(); ++row)
      row_of_[plain_text(columns_.at(row, "name"))] = row;
  }
  const std::optional<std::size_t> column = columns_.find_column(figure);
  if (!column || columns_.columns[*column].style == Style::text)
    throw Error("'{}' is neither a formula nor one of {}", figure, fmt::join(formula::statistics, ", "));
  const std::size_t row = row_of_.at(scope);
  return {.scope = scope,
          .figure = figure,
          .value = number_in(columns_.rows[row][*column]),
          .is_time = columns_.columns[*column].style == Style::duration,
          .estimated = number_in(columns_.at(row, "coverage")).value_or(1) < 1,
          .worst = worst_of(scope)};
}

bool Checker::is_recorded(const std::string& scope) const {
  return std::any_of(session_.names().begin(), session_.names().end(),
                     [&](const Name& name) { return name.kind == NameKind::scope && name.text == scope; });
}

void Checker::refuse_pattern(const std::string& pattern) const {
  std::vector<std::string> pool_names;
  for (const Name& name : session_.names()) {
    if (name.kind == NameKind::turn && turn_pattern_matches(pattern, name.text))
      throw Error("'{}' has no turns in the range", pattern);
    if (name.kind == NameKind::pool) pool_names.push_back(name.text);
  }
  if (!pool_names.empty()) {
    pool_names.resize(std::min<std::size_t>(pool_names.size(), 10));
    throw Error("no thread's turns match '{}'; the session's pools include '{}'", pattern,
                fmt::join(pool_names, "', '"));
  }
  const Notices reasons = caveats_of_turns(session_);
  throw Error(reasons.empty() ? "the session has no turns" : reasons.front());
}

std::string Checker::describe_worst(const WorstCall& call) {
  const bool is_turn = is_of_turns(store::measure_of(session_.name(call.name).kind));
  std::string place = call.folded ? "" : ", at " + format_time(call.start_ns(), millisecond);
  if (is_turn) place += " on " + thread_words(session_.thread(call.outlier.thread));
  std::string took = format_duration(static_cast<double>(call.outlier.duration_ns));
  if (left_to_explain_ > 0) {
    --left_to_explain_;
    if (!explainer_) explainer_.emplace(session_);
    const Explanation explained = explainer_->explain(call);
    const std::string& why = explained.breakdown.why_unknown;
    took = explained.line + (why.empty() ? "" : " (" + why + ")");
  }
  return fmt::format("the worst {}{} took {}", is_turn ? "turn" : "call", place.empty() ? "" : place + ",",
                     took);
}

}  // namespace cs::query
