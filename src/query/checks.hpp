// Judges a session against budgets, and against a baseline.
#pragma once

#include "formula/budget.hpp"
#include "query/tables.hpp"

namespace cs::query {

struct Baseline {
  Session& session;
  double max_regression = 0.1;
  std::string statistic = "p50";
};

// The tables that these make have a row for each thing that was judged, with a `result` of pass or fail and a
// `message`. They take their own snapshots, and throw Error for what cannot be judged.
Table check_budgets(Session& session, const Question& question, std::span<const std::string> budgets,
                    Notices& notices);
Table check_against(Session& session, const Question& question, const Baseline& baseline, Notices& notices);

}  // namespace cs::query
