// What the histogram and the percentile plot draw.
#pragma once

#include "formula/budget.hpp"
#include "query/distribution.hpp"

namespace cs::ui {

struct Shapes {
  query::Distribution main;
  std::optional<query::Distribution> before{};  // drawn over it, in a comparison
  std::vector<formula::Budget> budgets{};
  std::optional<double> clock_hz{};  // if durations are to be shown in clock cycles

  // The factor from the distribution's unit to the axis's.
  [[nodiscard]] double scale() const { return clock_hz && main.is_timed() ? *clock_hz / second : 1; }
  [[nodiscard]] std::string unit() const { return clock_hz && main.is_timed() ? "" : main.unit; }
};

}  // namespace cs::ui
