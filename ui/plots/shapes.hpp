// What the histogram and the percentile plot draw.
#pragma once

#include "formula/budget.hpp"
#include "query/distribution.hpp"
#include "style/theme.hpp"

namespace cs::ui {

struct Shapes {
  query::Distribution main;
  std::optional<query::Distribution> before{};  // drawn over it, in a comparison
  std::vector<formula::Budget> budgets{};
  std::optional<double> clock_hz{};  // if durations are to be shown in clock cycles

  // The colour of one of the parts that `main` is split into.
  [[nodiscard]] QColor colour_of(std::size_t part) const {
    return main.parts.at(part).condition ? colours().nth(part) : faded(colours().muted, 0.6F);
  }
  // The factor from the distribution's unit to the axis's.
  [[nodiscard]] double scale() const { return clock_hz && main.is_timed() ? *clock_hz / second : 1; }
  [[nodiscard]] std::string unit() const { return clock_hz && main.is_timed() ? "" : main.unit; }
};

}  // namespace cs::ui
