// The one figure of each counter and formula that a check or a comparison judges.
#pragma once

#include "query/durations.hpp"

namespace cs::query {

struct CounterFigures {
  std::string name;
  CounterKind kind = CounterKind::count;
  std::string unit;
  // These differ only for a gauge. For a count both are its total, and for a formula both are its value.
  std::optional<Number> overall;  // a gauge's mean
  std::optional<Number> worst;    // a gauge's maximum
  bool estimated = false;
};

// The listed counters, then the saved formulas, then `more`. Throws FormulaError if one of `more` is wrong.
std::vector<CounterFigures> counter_figures(Session& session, TimeRange range,
                                            std::span<const Formula> more = {});

}  // namespace cs::query
