#include "query/checks.hpp"

#include "base/text.hpp"
#include "query/checker.hpp"
#include "query/digest.hpp"
#include "query/machine_facts.hpp"
#include "query/turns.hpp"

#include <fnmatch.h>

namespace cs::query {
namespace {

using formula::Statistic;

using Outcome = CheckResult::Outcome;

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
    const Judgement change =
        judge_change(*statistic, earlier_.blocks(id_before), now_.blocks(id_after)).value_or(Judgement());
    result.noise = change.verdict;
    if (result.noise == Verdict::within_noise) {
      result.message += fmt::format("; the change is within noise, and may be from {:+.0f}% to {:+.0f}%",
                                    100 * (change.low.value_or(1) - 1), 100 * (change.high.value_or(1) - 1));
    }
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
