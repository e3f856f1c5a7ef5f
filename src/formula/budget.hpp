// A limit on one figure of a session, such as step.p99<2ms.
#pragma once

#include "model/records.hpp"

#include <array>

namespace cs::formula {

inline constexpr std::array<std::string_view, 7> statistics{"count", "mean", "p50", "p90",
                                                            "p99",   "p999", "max"};

struct Budget {
  std::string text;
  // With no scope, the figure is a counter or a formula of the whole session, or else "scope.formula", which
  // only the session's names can tell apart.
  std::optional<std::string> scope;
  std::string figure;
  bool is_upper = true;
  bool is_strict = true;
  double limit = 0;  // in nanoseconds if it is a time
  bool is_time = false;

  [[nodiscard]] bool allows(double value) const {
    return value == limit ? !is_strict : (value < limit) == is_upper;
  }
};

// Throws Error.
Budget parse_budget(std::string_view text);

}  // namespace cs::formula
