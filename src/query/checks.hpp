// Judges a session against budgets, and against a baseline.
#pragma once

#include "formula/budget.hpp"
#include "query/tables.hpp"

namespace cs::query {

struct Baseline {
  Session& session;
  double max_regression = 0.1;
  std::string figure = "p50";  // as the user names it: a statistic or a formula
};

// The judgement of one figure.
struct CheckResult {
  bool passed = false;
  std::optional<std::string> scope;  // empty for a figure of the whole session
  std::string figure;
  std::optional<double> value;  // a figure with no value fails
  double limit = 0;
  std::string message;
  std::string worst_call;  // explains the worst call or turn, if the check failed
};

// These take their own snapshots, and throw Error for what cannot be judged.
std::vector<CheckResult> check_budgets(Session& session, const Question& question,
                                       std::span<const std::string> budgets, Notices& notices);
std::vector<CheckResult> check_against(Session& session, const Question& question, const Baseline& baseline,
                                       Notices& notices);

// The results as `check --format csv` and `--format json` print them.
Table table_of(std::span<const CheckResult> results);

}  // namespace cs::query
