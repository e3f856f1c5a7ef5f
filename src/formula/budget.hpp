// A limit on one figure of a session, such as step.p99<2ms.
#pragma once

#include "model/histogram.hpp"
#include "model/records.hpp"

#include <array>

namespace cs::formula {

enum class Statistic : std::uint8_t { count, mean, p50, p90, p99, p999, max };

// What users write for each Statistic, in the order of its values.
inline constexpr std::array<std::string_view, 7> statistics{"count", "mean", "p50", "p90",
                                                            "p99",   "p999", "max"};

std::optional<Statistic> statistic_named(std::string_view word);
// Empty for a statistic that is no percentile.
std::optional<Percentile> percentile_of(Statistic statistic);

// A time, which is written with its unit, or a plain number.
struct Quantity {
  double value = 0;  // in nanoseconds if it is a time
  bool is_time = false;
};

// Throws Error, whose message starts with `owner`, such as "the budget 'x'".
Quantity parse_quantity(std::string_view text, std::string_view owner);

// What a figure has to be, in relation to its limit.
enum class Relation : std::uint8_t { below, at_most, above, at_least };

struct Budget {
  std::string text;
  // With no scope, the figure is a counter or a formula of the whole session, or else "scope.formula", which
  // only the session's names can tell apart.
  std::optional<std::string> scope;
  std::string figure;
  std::optional<Statistic> statistic;  // set if the figure is a statistic of the scope
  Relation relation = Relation::below;
  double limit = 0;  // in nanoseconds if it is a time
  bool is_time = false;

  [[nodiscard]] bool allows(double value) const;
};

// Throws Error.
Budget parse_budget(std::string_view text);

}  // namespace cs::formula
