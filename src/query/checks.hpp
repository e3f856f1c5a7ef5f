// Judges a session against budgets, and against a baseline.
#pragma once

#include "formula/budget.hpp"
#include "query/noise.hpp"
#include "query/tables.hpp"

namespace cs::query {

struct Baseline {
  Session& session;
  double max_regression = 0.1;
  std::string figure = "p50";        // as the user names it: a statistic or a formula
  std::vector<std::string> names{};  // patterns of the scopes or pools to judge; none for all
  std::optional<formula::Quantity> min_regression{};  // a rise of no more than this passes
};

// The judgement of one figure.
struct CheckResult {
  enum class Outcome : std::uint8_t { passed, failed, unchecked };

  Outcome outcome = Outcome::unchecked;
  std::optional<std::string> scope{};  // empty for a figure of the whole session
  std::string figure{};
  std::optional<double> value{};  // a figure with no value fails
  std::optional<double> limit{};
  std::string message{};     // for one that is unchecked, it says why
  std::string value_text{};  // "1.20 ms"

  // These are set only if the check failed.
  std::optional<WorstCall> worst{};  // the worst call or turn, unless it was folded
  std::string worst_call{};          // the same in words; those of the first failures give its cause too
  std::optional<Verdict> noise{};    // what `compare` makes of a change from the baseline
};

// "pass", "fail" or "error"
const char* name_of(CheckResult::Outcome outcome);

// These take their own snapshots. The first two give a result for each budget, in order, even for one that
// cannot be checked.
std::vector<CheckResult> check_budgets(Session& session, const Question& question,
                                       std::span<const std::string> budgets, Notices& notices);
// It is for the whole session, and is quick enough for a live one, since it explains no call.
std::vector<CheckResult> glance_at_budgets(Session& session, std::span<const std::string> budgets);
// Throws Error if nothing can be judged.
std::vector<CheckResult> check_against(Session& session, const Question& question, const Baseline& baseline,
                                       Notices& notices);

// The results as `check --format csv` and `--format json` print them.
Table table_of(std::span<const CheckResult> results);

}  // namespace cs::query
