// One session, as budgets and baselines see it.
#pragma once

#include "base/units.hpp"
#include "query/axis.hpp"
#include "query/causes.hpp"
#include "query/caveats.hpp"
#include "query/checks.hpp"
#include "query/counter_figures.hpp"

namespace cs::query {

// Explaining a call decodes its neighbours, so doing it for every name would take the square of their number.
inline constexpr int most_explained_failures = 20;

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

std::optional<double> value_of(formula::Statistic statistic, const ScopeStats& stats);
// Throws Error if turns have no such figure.
formula::Statistic statistic_of_turns(const std::string& figure);
std::optional<WorstCall> worst_among(NameId name, const ScopeStats& stats);

// Finds the figures that a user names in one session, and judges them.
class Checker {
 public:
  using Named = std::unordered_map<std::string_view, NameId>;
  Checker(Session& session, const Question& question, int failures_to_explain = most_explained_failures);

  // The scopes that have calls in the range, the dearest first.
  [[nodiscard]] const std::vector<std::string>& scope_names() const { return scope_names_; }
  [[nodiscard]] bool has_scope(const std::string& name) const { return scopes_.contains(name); }
  [[nodiscard]] NameId id_of(const std::string& scope) const { return scopes_.at(scope); }

  void add_caveats(std::string_view label, Notices& notices) const;

  // The pools that have turns in the range.
  [[nodiscard]] std::map<std::string, std::pair<NameId, ScopeStats>> pools() const;

  // Those of a scope or a pool, as `compare` has them.
  std::span<const Block> blocks(NameId name);

  // The turns of all the threads that the pattern matches, taken together.
  [[nodiscard]] Finding of_turns(const std::string& pattern, const std::string& figure) const;
  Finding of_scope(const std::string& scope, const std::string& figure);
  Finding find(const formula::Budget& budget);
  CheckResult judge(const Finding& finding, bool passed, double limit, const std::string& limit_words);
  CheckResult judge_budget(const std::string& text);
  std::vector<CheckResult> judge_each(std::span<const std::string> budgets);
  [[nodiscard]] bool has_judged_turns() const { return has_judged_turns_; }

 private:
  const std::vector<CounterFigures>& counters();
  [[nodiscard]] std::optional<WorstCall> worst_of(const std::string& scope) const;

  // Any number in the table 'scopes' can be judged under its column's name: a formula, a counter, or
  // total_ns.
  Finding of_column(const std::string& scope, const std::string& figure);
  [[nodiscard]] bool is_recorded(const std::string& scope) const;
  [[noreturn]] void refuse_pattern(const std::string& pattern) const;
  std::string describe_worst(const WorstCall& call);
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

}  // namespace cs::query
