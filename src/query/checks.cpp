#include "query/checks.hpp"

#include "base/text.hpp"
#include "base/units.hpp"
#include "query/axis.hpp"
#include "query/causes.hpp"
#include "query/caveats.hpp"
#include "query/counter_figures.hpp"
#include "query/digest.hpp"
#include "query/machine_facts.hpp"
#include "query/turns.hpp"
#include "query/waits.hpp"

#include <fmt/ranges.h>
#include <fnmatch.h>

namespace cs::query {
namespace {

using formula::Budget;
using formula::Relation;
using formula::Statistic;

using Outcome = CheckResult::Outcome;

// Explaining a call decodes its neighbours, so doing it for every name would take the square of their number.
constexpr int most_explained_failures = 20;

std::optional<double> value_of(Statistic statistic, const ScopeStats& stats) {
  if (const std::optional<Percentile> percentile = formula::percentile_of(statistic))
    return stats.detailed.percentile(*percentile);
  if (statistic == Statistic::count) return static_cast<double>(stats.count());
  if (statistic == Statistic::mean) return stats.mean_ns();
  return stats.max_ns();
}

std::string_view relation_words(Relation relation) {
  switch (relation) {
    case Relation::below: return "below";
    case Relation::at_most: return "at most";
    case Relation::above: return "above";
    case Relation::at_least: break;
  }
  return "at least";
}

Statistic statistic_of_turns(const std::string& figure) {
  const std::optional<Statistic> statistic = formula::statistic_named(figure);
  if (!statistic)
    throw Error("turns have no '{}', but only {}", figure, fmt::join(formula::statistics, ", "));
  return *statistic;
}

// A figure as one session has it.
struct Finding {
  std::optional<std::string> scope;
  std::string figure;
  std::optional<double> value;
  bool is_time = false;
  bool estimated = false;
  bool never_ended = false;
  bool is_of_turns = false;
  std::optional<WorstCall> worst{};

  [[nodiscard]] std::string format(double number) const {
    return is_time ? format_duration(number) : format_amount(number);
  }
};

std::optional<WorstCall> worst_among(NameId name, const ScopeStats& stats) {
  if (stats.folded.max_ns > stats.detailed.max())
    return WorstCall{name, {stats.folded.max_ns.value_or(0)}, true};
  if (stats.detailed.outliers.empty()) return std::nullopt;
  return WorstCall{name, stats.detailed.outliers.front()};
}

// Finds the figures that a user names in one session, and judges them.
class Checker {
 public:
  using Named = std::unordered_map<std::string_view, NameId>;

  Checker(Session& session, const Question& question, int failures_to_explain = most_explained_failures)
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

  // The scopes that have calls in the range, the dearest first.
  [[nodiscard]] const std::vector<std::string>& scope_names() const { return scope_names_; }
  [[nodiscard]] bool has_scope(const std::string& name) const { return scopes_.contains(name); }
  [[nodiscard]] NameId id_of(const std::string& scope) const { return scopes_.at(scope); }

  void add_caveats(std::string_view label, Notices& notices) const {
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

  // The pools that have turns in the range.
  [[nodiscard]] std::map<std::string, std::pair<NameId, ScopeStats>> pools() const {
    std::map<std::string, std::pair<NameId, ScopeStats>> all;
    for (auto& [id, stats] : scope_stats(session_, range_, NameKind::pool))
      all[session_.name(id).text] = {id, std::move(stats)};
    return all;
  }

  // Those of a scope or a pool, as `compare` has them.
  std::span<const Block> blocks(NameId name) {
    const NameKind kind = session_.name(name).kind;
    const auto [known, added] = blocks_.try_emplace(kind);
    if (added) {
      known->second = kind == NameKind::scope
                          ? blocks_of(session_, range_, stats_)
                          : blocks_of(session_, range_, scope_stats(session_, range_, kind), kind);
    }
    return known->second[name];
  }

  // The turns of all the threads that the pattern matches, taken together.
  [[nodiscard]] Finding of_turns(const std::string& pattern, const std::string& figure) const {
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

  Finding of_scope(const std::string& scope, const std::string& figure) {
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

  Finding find(const Budget& budget) {
    if (budget.scope) return of_scope(*budget.scope, budget.figure);
    std::vector<std::string> counter_names;
    for (const CounterFigures& counter : counters()) {
      if (counter.name == budget.figure)
        return {std::nullopt, budget.figure, number_in(cell(counter.worst)), counter.unit == "ns",
                counter.estimated};
      counter_names.push_back(counter.name);
    }
    const std::size_t dot = budget.figure.rfind('.');
    if (dot != std::string::npos)
      return of_scope(budget.figure.substr(0, dot), budget.figure.substr(dot + 1));
    if (has_scope(budget.figure) || is_turn_pattern(budget.figure))
      throw Error("it needs a statistic, as in '{}.p99'", budget.figure);
    throw Error("it names no recorded scope, counter or formula.{}",
                suggest_if_near(budget.figure, counter_names));
  }

  CheckResult judge(const Finding& finding, bool passed, double limit, const std::string& limit_words) {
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
    CheckResult result{.outcome = passed ? Outcome::passed : Outcome::failed,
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

  CheckResult judge_budget(const std::string& text) {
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

  std::vector<CheckResult> judge_each(std::span<const std::string> budgets) {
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

  [[nodiscard]] bool has_judged_turns() const { return has_judged_turns_; }

 private:
  const std::vector<CounterFigures>& counters() {
    if (!counters_) counters_ = counter_figures(session_, question_.range, question_.formulas);
    return *counters_;
  }

  [[nodiscard]] std::optional<WorstCall> worst_of(const std::string& scope) const {
    return axis_.is_time() ? worst_among(id_of(scope), stats_.at(id_of(scope))) : std::nullopt;
  }

  // Any number in the table 'scopes' can be judged under its column's name: a formula, a counter, or
  // total_ns.
  Finding of_column(const std::string& scope, const std::string& figure) {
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

  [[nodiscard]] bool is_recorded(const std::string& scope) const {
    return std::any_of(session_.names().begin(), session_.names().end(),
                       [&](const Name& name) { return name.kind == NameKind::scope && name.text == scope; });
  }

  [[noreturn]] void refuse_pattern(const std::string& pattern) const {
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

  std::string describe_worst(const WorstCall& call) {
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

  Session& session_;
  Session::Snapshot snapshot_;
  Question question_;
  int left_to_explain_;
  TimeRange range_ = widen(session_, question_.range);
  Axis axis_ = Axis::of(session_);
  std::map<NameId, ScopeStats> stats_ = scope_stats(session_, range_);
  std::map<std::string, Hang> hung_ = hung_scopes(session_, stats_);
  std::vector<std::string> scope_names_;
  Named scopes_;
  bool has_judged_turns_ = false;

  // These are read when they are first needed.
  Table columns_;  // the table 'scopes'
  std::unordered_map<std::string, std::size_t> row_of_;
  std::optional<std::vector<CounterFigures>> counters_;
  std::map<NameKind, std::map<NameId, std::vector<Block>>> blocks_;
  std::optional<Explainer> explainer_;
};

void tell_of_turns(Session& session, std::string_view label, Notices& notices) {
  for (const std::string& caveat : caveats_of_turns(session)) {
    const std::string notice = fmt::format("{}{}", label, caveat);
    if (std::ranges::count(notices, notice) == 0) notices.push_back(notice);
  }
}

// Judges each scope of a session, or else each pool, against the same in a baseline.
class BaselineChecker {
 public:
  BaselineChecker(Session& session, const Question& question, const Baseline& baseline, Notices& notices)
      : now_(session, question),
        earlier_(baseline.session, question),
        baseline_(baseline),
        notices_(notices) {
    earlier_.add_caveats("the baseline: ", notices);
    for (std::string& difference : machine_differences(
             machine_facts(baseline.session), machine_facts(session), "in the baseline", "in this run"))
      notices.push_back(std::move(difference));
    has_scopes_ = !now_.scope_names().empty() || !earlier_.scope_names().empty() || leading_scope(session) ||
                  leading_scope(baseline.session);
  }

  [[nodiscard]] bool has_scopes() const { return has_scopes_; }

  std::vector<CheckResult> check_scopes() {
    for (const std::string& scope : earlier_.scope_names()) {
      if (!is_wanted(scope)) continue;
      const Finding before = earlier_.of_scope(scope, baseline_.figure);
      if (!before.value) continue;
      if (now_.has_scope(scope)) {
        add(now_.of_scope(scope, baseline_.figure), *before.value, earlier_.id_of(scope), now_.id_of(scope));
      } else {
        notices_.push_back(fmt::format("the baseline's scope '{}' is gone", scope));
      }
    }
    for (const std::string& scope : now_.scope_names()) {
      if (!earlier_.has_scope(scope) && is_wanted(scope))
        notices_.push_back(fmt::format("the scope '{}' is not in the baseline", scope));
    }
    return finish();
  }

  std::vector<CheckResult> check_pools() {
    auto pools = now_.pools();
    for (const auto& [name, before] : earlier_.pools()) {
      const Statistic statistic = statistic_of_turns(baseline_.figure);
      const auto after = pools.extract(name);
      if (!is_wanted(name)) continue;
      if (before.second.count() < fewest_telling_turns) {
        notices_.push_back(fmt::format("the baseline's pool '{}' has too few turns to judge by", name));
      } else if (!after) {
        notices_.push_back(fmt::format("the baseline's pool '{}' is gone", name));
      } else {
        const auto& [id, stats] = after.mapped();
        add({.scope = name,
             .figure = baseline_.figure,
             .value = value_of(statistic, stats),
             .is_time = statistic != Statistic::count,
             .is_of_turns = true,
             .worst = worst_among(id, stats)},
            value_of(statistic, before.second).value_or(0), before.first, id);
      }
    }
    for (const auto& [name, pool] : pools) {
      if (is_wanted(name)) notices_.push_back(fmt::format("the pool '{}' is not in the baseline", name));
    }
    return finish();
  }

 private:
  // A name may hold a * or a bracket of its own, so it also matches itself.
  static bool matches(const std::string& pattern, const std::string& name) {
    return pattern == name || fnmatch(pattern.c_str(), name.c_str(), FNM_NOESCAPE) == 0 ||
           turn_pattern_matches(pattern, name);
  }

  [[nodiscard]] bool is_wanted(const std::string& name) const {
    return baseline_.names.empty() || std::ranges::any_of(baseline_.names, [&](const std::string& pattern) {
             return matches(pattern, name);
           });
  }

  void add(const Finding& after, double before, NameId id_before, NameId id_after) {
    const std::optional<formula::Quantity>& floor = baseline_.min_regression;
    if (floor && floor->is_time != after.is_time)
      throw Error("--min-regression {}, since {} is {}",
                  after.is_time ? "needs a unit (ns, us, µs, ms or s)" : "takes no unit", baseline_.figure,
                  after.is_time ? "a time" : "a plain number");
    const double by_share = before * (1 + baseline_.max_regression);
    const bool floor_is_more = floor && before + floor->value > by_share;
    const double limit = floor_is_more ? before + floor->value : by_share;
    CheckResult& result = results_.emplace_back(now_.judge(
        after, after.value && *after.value <= limit, limit,
        fmt::format(
            "it has to be at most {}, which is {} over the baseline's {}", after.format(limit),
            floor_is_more ? after.format(floor->value) : fmt::format("{:g}%", baseline_.max_regression * 100),
            after.format(before))));

    const std::optional<Statistic> statistic = formula::statistic_named(baseline_.figure);
    if (result.outcome == Outcome::passed || !after.value || !statistic || statistic == Statistic::count ||
        statistic == Statistic::max)
      return;
    result.noise = judge_change(*statistic, earlier_.blocks(id_before), now_.blocks(id_after))
                       .value_or(Judgement())
                       .verdict;
    if (result.noise == Verdict::within_noise) result.message += "; the change is within noise";
    if (result.noise == Verdict::too_few_calls)
      result.message += "; there are too few calls to tell the change from noise";
  }

  // A mistyped name must not pass for a scope that is fine.
  std::vector<CheckResult> finish() {
    for (const std::string& pattern : baseline_.names) {
      if (std::ranges::any_of(results_, [&](const CheckResult& result) {
            return result.outcome != Outcome::unchecked && matches(pattern, result.scope.value_or(""));
          }))
        continue;
      results_.push_back(
          {.scope = pattern,
           .figure = baseline_.figure,
           .message = fmt::format(
               "--name '{}' matches nothing that both sessions have.{}", pattern,
               earlier_.has_scope(pattern) ? "" : suggest_if_near(pattern, earlier_.scope_names()))});
    }
    if (results_.empty())
      throw Error(
          "the session and the baseline have no scope in common that has a {}{}, so nothing can be checked",
          baseline_.figure, has_scopes_ ? "" : ", and no pool with enough turns");
    return std::move(results_);
  }

  Checker now_;
  Checker earlier_;
  const Baseline& baseline_;
  Notices& notices_;
  bool has_scopes_ = false;
  std::vector<CheckResult> results_;
};

}  // namespace

const char* name_of(Outcome outcome) {
  return outcome == Outcome::passed ? "pass" : outcome == Outcome::failed ? "fail" : "error";
}

std::vector<CheckResult> check_budgets(Session& session, const Question& question,
                                       std::span<const std::string> budgets, Notices& notices) {
  Checker checker(session, question);
  checker.add_caveats("", notices);
  std::vector<CheckResult> results = checker.judge_each(budgets);
  if (checker.has_judged_turns()) tell_of_turns(session, "", notices);
  return results;
}

std::vector<CheckResult> glance_at_budgets(Session& session, std::span<const std::string> budgets) {
  return budgets.empty() ? std::vector<CheckResult>() : Checker(session, {}, 0).judge_each(budgets);
}

std::vector<CheckResult> check_against(Session& session, const Question& question, const Baseline& baseline,
                                       Notices& notices) {
  BaselineChecker checker(session, question, baseline, notices);
  if (checker.has_scopes()) return checker.check_scopes();
  tell_of_turns(session, "", notices);
  tell_of_turns(baseline.session, "the baseline: ", notices);
  return checker.check_pools();
}

Table table_of(std::span<const CheckResult> results) {
  Table table({{"result", Style::text, "Result"},
               {"name", Style::text},
               {"figure", Style::text},
               {"value", Style::amount},
               {"limit", Style::amount},
               {"message", Style::text, "Figure"},
               {"worst", Style::text},
               {"noise", Style::text}});
  for (const CheckResult& result : results) {
    table.add({name_of(result.outcome), cell(result.scope), cell_unless_empty(result.figure),
               cell(std::optional<Number>(result.value)), cell(std::optional<Number>(result.limit)),
               result.message, cell_unless_empty(result.worst_call),
               result.noise ? Cell(name_of(*result.noise)) : Cell()});
  }
  return table;
}

}  // namespace cs::query
