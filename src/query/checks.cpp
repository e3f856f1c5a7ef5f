#include "query/checks.hpp"

#include "base/text.hpp"
#include "base/units.hpp"
#include "query/axis.hpp"
#include "query/causes.hpp"
#include "query/caveats.hpp"
#include "query/counter_figures.hpp"
#include "query/digest.hpp"
#include "query/turns.hpp"
#include "query/waits.hpp"

#include <fmt/ranges.h>

namespace cs::query {
namespace {

using formula::Budget;
using formula::Relation;
using formula::Statistic;

std::optional<double> value_of(Statistic statistic, const ScopeStats& stats) {
  switch (statistic) {
    case Statistic::count: return static_cast<double>(stats.count());
    case Statistic::mean: return stats.mean_ns();
    case Statistic::p50: return stats.detailed.percentile(Percentile::p50);
    case Statistic::p90: return stats.detailed.percentile(Percentile::p90);
    case Statistic::p99: return stats.detailed.percentile(Percentile::p99);
    case Statistic::p999: return stats.detailed.percentile(Percentile::p999);
    case Statistic::max: break;
  }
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
  std::optional<NameId> worst_of{};  // the turns that have the worst case, if the figure is of turns

  [[nodiscard]] std::string format(double number) const {
    return is_time ? format_duration(number) : format_amount(number);
  }
};

// Finds the figures that a user names in one session, and judges them.
class Checker {
 public:
  Checker(Session& session, const Question& question)
      : session_(session),
        snapshot_(session),
        range_(widen(session, question.range)),
        notices_(answer(session, "scopes", question, columns_)),
        counters_(counter_figures(session, question.range, question.formulas)) {
    for (std::size_t row = 0; row < columns_.rows.size(); ++row)
      scopes_[scope_names_.emplace_back(plain_text(columns_.at(row, "name")))].row = row;
    for (auto& [id, stats] : scope_stats(session, range_)) {
      if (const auto scope = scopes_.find(session.name(id).text); scope != scopes_.end())
        scope->second = {id, std::move(stats), scope->second.row};
    }
  }

  // The scopes that have calls in the range, the dearest first.
  [[nodiscard]] const std::vector<std::string>& scope_names() const { return scope_names_; }
  [[nodiscard]] bool has_scope(const std::string& name) const { return scopes_.contains(name); }

  void add_caveats(std::string_view label, Notices& notices) const {
    Notices all = caveats_of(session_);
    all.insert(all.end(), notices_.begin(), notices_.end());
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

  // The turns of all the threads that the pattern matches, taken together.
  [[nodiscard]] Finding of_turns(const std::string& pattern, const std::string& figure) const {
    const Statistic statistic = statistic_of_turns(figure);
    Finding finding{.scope = pattern, .figure = figure, .is_time = statistic != Statistic::count};
    ScopeStats all;
    bool matched = false;
    for (const auto& [id, stats] : scope_stats(session_, range_, NameKind::turn)) {
      if (!turn_pattern_matches(pattern, session_.name(id).text)) continue;
      matched = true;
      if (stats.max_ns() > all.max_ns()) finding.worst_of = id;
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

  [[nodiscard]] Finding of_scope(const std::string& scope, const std::string& figure) const {
    if (is_turn_pattern(scope) && !is_recorded(scope)) return of_turns(scope, figure);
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
    return {scope, figure,
            is_time && !axis_.is_time() ? std::nullopt : value_of(*statistic, scopes_.at(scope).stats),
            is_time};
  }

  [[nodiscard]] Finding find(const Budget& budget) const {
    if (budget.scope) return of_scope(*budget.scope, budget.figure);
    std::vector<std::string> counter_names;
    for (const CounterFigures& counter : counters_) {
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
    const std::string worst = passed || !finding.scope || finding.never_ended ? ""
                              : finding.worst_of          ? describe_worst(*finding.worst_of)
                              : has_scope(*finding.scope) ? describe_worst(scopes_.at(*finding.scope).id)
                                                          : "";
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
                                    : finding.worst_of     ? ", for a turn that never ended"
                                                           : ", for a call that never ended";
    return {passed,        finding.scope, finding.figure,
            finding.value, limit,         fmt::format("{} {}{}; {}", label, value, remark, limit_words),
            worst};
  }

 private:
  struct Scope {
    NameId id{};
    ScopeStats stats;
    std::size_t row = 0;  // in `columns_`
  };

  // Any number in the table 'scopes' can be judged under its column's name: a formula, a counter, or
  // total_ns.
  [[nodiscard]] Finding of_column(const std::string& scope, const std::string& figure) const {
    const std::optional<std::size_t> column = columns_.find_column(figure);
    if (!column || columns_.columns[*column].style == Style::text)
      throw Error("'{}' is neither a formula nor one of {}", figure, fmt::join(formula::statistics, ", "));
    const std::size_t row = scopes_.at(scope).row;
    return {scope, figure, number_in(columns_.rows[row][*column]),
            columns_.columns[*column].style == Style::duration,
            number_in(columns_.at(row, "coverage")).value_or(1) < 1};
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

  std::string describe_worst(NameId name) {
    const Measure measure = store::measure_of(session_.name(name).kind);
    for (const WorstCall& call : worst_calls(session_, measure, name, range_, 1)) {
      const Explanation explained = Explainer(session_).explain(call);
      const std::string& why = explained.breakdown.why_unknown;
      std::string place = call.folded ? "" : ", at " + format_time(call.start_ns(), millisecond);
      if (is_of_turns(measure)) {
        const Thread& thread = session_.thread(call.outlier.thread);
        place += fmt::format(" on {} ({})", thread.name, thread.tid);
      }
      return fmt::format("the worst {}{} took {}{}", is_of_turns(measure) ? "turn" : "call",
                         place.empty() ? "" : place + ",", explained.line,
                         why.empty() ? "" : " (" + why + ")");
    }
    return {};
  }

  Session& session_;
  Session::Snapshot snapshot_;
  TimeRange range_;
  Axis axis_ = Axis::of(session_);
  Table columns_;  // the table 'scopes'
  Notices notices_;
  std::vector<CounterFigures> counters_;
  std::vector<std::string> scope_names_;
  std::map<std::string, Scope> scopes_;
  std::map<std::string, Hang> hung_ = hung_scopes(session_, range_);
};

void tell_of_turns(Session& session, std::string_view label, Notices& notices) {
  for (const std::string& caveat : caveats_of_turns(session)) {
    const std::string notice = fmt::format("{}{}", label, caveat);
    if (std::ranges::count(notices, notice) == 0) notices.push_back(notice);
  }
}

CheckResult judge_against(Checker& checker, const Finding& after, double before, const Baseline& baseline) {
  const double limit = before * (1 + baseline.max_regression);
  return checker.judge(after, after.value && *after.value <= limit, limit,
                       fmt::format("it has to be at most {}, which is {:g}% over the baseline's {}",
                                   after.format(limit), baseline.max_regression * 100, after.format(before)));
}

std::vector<CheckResult> check_pools(Checker& checker, const Checker& earlier, const Baseline& baseline,
                                     Notices& notices) {
  std::vector<CheckResult> results;
  auto now = checker.pools();
  for (const auto& [name, before] : earlier.pools()) {
    const Statistic statistic = statistic_of_turns(baseline.figure);
    const auto after = now.extract(name);
    if (before.second.count() < fewest_telling_turns) {
      notices.push_back(fmt::format("the baseline's pool '{}' has too few turns to judge by", name));
    } else if (!after) {
      notices.push_back(fmt::format("the baseline's pool '{}' is gone", name));
    } else {
      const Finding finding{.scope = name,
                            .figure = baseline.figure,
                            .value = value_of(statistic, after.mapped().second),
                            .is_time = statistic != Statistic::count,
                            .worst_of = after.mapped().first};
      results.push_back(
          judge_against(checker, finding, value_of(statistic, before.second).value_or(0), baseline));
    }
  }
  for (const auto& [name, pool] : now)
    notices.push_back(fmt::format("the pool '{}' is not in the baseline", name));
  return results;
}

}  // namespace

std::vector<CheckResult> check_budgets(Session& session, const Question& question,
                                       std::span<const std::string> budgets, Notices& notices) {
  Checker checker(session, question);
  std::vector<CheckResult> results;
  checker.add_caveats("", notices);
  for (const std::string& text : budgets) {
    const Budget budget = formula::parse_budget(text);
    try {
      const Finding finding = checker.find(budget);
      if (finding.worst_of) tell_of_turns(session, "", notices);
      if (finding.is_time != budget.is_time)
        throw Error(finding.is_time ? "it is on a time, so it needs a unit: ns, us, µs, ms or s"
                                    : "it is on a plain number, which has no unit");
      results.push_back(checker.judge(
          finding, finding.value && budget.allows(*finding.value), budget.limit,
          fmt::format("it has to be {} {}", relation_words(budget.relation), finding.format(budget.limit))));
    } catch (const Error& error) {
      throw Error("the budget '{}' cannot be checked: {}", budget.text, error.what());
    }
  }
  return results;
}

std::vector<CheckResult> check_against(Session& session, const Question& question, const Baseline& baseline,
                                       Notices& notices) {
  Checker checker(session, question);
  std::vector<CheckResult> results;
  const Checker earlier(baseline.session, question);
  earlier.add_caveats("the baseline: ", notices);
  for (const std::string& scope : earlier.scope_names()) {
    const Finding before = earlier.of_scope(scope, baseline.figure);
    if (!before.value) continue;
    if (!checker.has_scope(scope)) {
      notices.push_back(fmt::format("the baseline's scope '{}' is gone", scope));
      continue;
    }
    results.push_back(
        judge_against(checker, checker.of_scope(scope, baseline.figure), *before.value, baseline));
  }
  const bool by_pools = !leading_scope(session) && !leading_scope(baseline.session);
  if (by_pools) {
    results = check_pools(checker, earlier, baseline, notices);
    tell_of_turns(session, "", notices);
    tell_of_turns(baseline.session, "the baseline: ", notices);
  }
  if (results.empty())
    throw Error(
        "the session and the baseline have no scope in common that has a {}{}, so nothing can be checked",
        baseline.figure, by_pools ? ", and no pool with enough turns" : "");
  for (const std::string& scope : checker.scope_names()) {
    if (!earlier.has_scope(scope))
      notices.push_back(fmt::format("the scope '{}' is not in the baseline", scope));
  }
  return results;
}

Table table_of(std::span<const CheckResult> results) {
  Table table({{"result", Style::text, "Result"},
               {"name", Style::text},
               {"figure", Style::text},
               {"value", Style::amount},
               {"limit", Style::amount},
               {"message", Style::text, "Figure"},
               {"worst", Style::text}});
  for (const CheckResult& result : results) {
    table.add({result.passed ? "pass" : "fail", cell(result.scope), result.figure,
               cell(std::optional<Number>(result.value)), cell(std::optional<Number>(result.limit)),
               result.message, cell_unless_empty(result.worst_call)});
  }
  return table;
}

}  // namespace cs::query
