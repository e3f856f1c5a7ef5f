#include "formula/budget.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>

namespace cs::formula {
namespace {

std::string_view unquoted(std::string_view name) {
  return name.size() > 2 && name.starts_with('`') && name.ends_with('`') ? name.substr(1, name.size() - 2)
                                                                         : name;
}

}  // namespace

std::optional<Statistic> statistic_named(std::string_view word) {
  const auto* found = std::find(statistics.begin(), statistics.end(), word);
  if (found == statistics.end()) return std::nullopt;
  return static_cast<Statistic>(found - statistics.begin());
}

std::optional<Percentile> percentile_of(Statistic statistic) {
  switch (statistic) {
    case Statistic::p50: return Percentile::p50;
    case Statistic::p90: return Percentile::p90;
    case Statistic::p99: return Percentile::p99;
    case Statistic::p999: return Percentile::p999;
    default: return std::nullopt;
  }
}

Quantity parse_quantity(std::string_view text, std::string_view owner) {
  static const std::map<std::string_view, Nanos> units{{"ns", 1},           {"us", microsecond},
                                                       {"µs", microsecond}, {"μs", microsecond},
                                                       {"ms", millisecond}, {"s", second}};
  // In a double, 1.1 ms would be a hair over 1,100,000 ns.
  long double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || !std::isfinite(number))
    throw Error("{} needs a number{}", owner, text.empty() ? "" : fmt::format(", not '{}'", text));
  const std::string_view unit = trim(text.substr(static_cast<std::size_t>(end - text.data())));
  const bool is_time = !unit.empty();
  if (is_time && !units.contains(unit))
    throw Error(
        "{} has the unit '{}'; times take ns, us, µs, ms or s, and bytes and other amounts take none, as in "
        "100e6",
        owner, unit);
  return {static_cast<double>(number * static_cast<long double>(is_time ? units.at(unit) : 1)), is_time};
}

bool Budget::allows(double value) const {
  switch (relation) {
    case Relation::below: return value < limit;
    case Relation::at_most: return value <= limit;
    case Relation::above: return value > limit;
    case Relation::at_least: break;
  }
  return value >= limit;
}

Budget parse_budget(std::string_view text) {
  Budget budget{to_valid_utf8(trim(text))};
  text = budget.text;
  // A name may hold < and >, as a template's does, and a limit cannot.
  const std::size_t relation = text.find_last_of("<>");
  // Tables show p999 as "p99.9", so a budget may be written that way too.
  std::string spelt(trim(text.substr(0, relation)));
  if (spelt.ends_with(".p99.9")) spelt.erase(spelt.size() - 2, 1);
  const std::string_view left = spelt;
  if (relation == std::string_view::npos || left.empty())
    throw Error("a budget is written like 'step.p99<2ms', with <, <=, > or >=, not '{}'", text);
  const bool or_equal = text.substr(relation + 1).starts_with('=');
  budget.relation = text[relation] == '<' ? (or_equal ? Relation::at_most : Relation::below)
                                          : (or_equal ? Relation::at_least : Relation::above);
  const Quantity limit =
      parse_quantity(trim(text.substr(relation + (or_equal ? 2 : 1))), fmt::format("the budget '{}'", text));
  budget.limit = limit.value;
  budget.is_time = limit.is_time;

  const std::size_t close = left.starts_with('`') ? left.find("`.", 1) : std::string_view::npos;
  const std::size_t dot = left.ends_with('`') ? left.rfind(".`") : left.rfind('.');
  const bool ends_in_statistic = dot != std::string_view::npos && statistic_named(left.substr(dot + 1));
  const std::size_t split = close != std::string_view::npos            ? close + 1
                            : ends_in_statistic || left.ends_with('`') ? dot
                                                                       : std::string_view::npos;
  if (split != std::string_view::npos) budget.scope = unquoted(left.substr(0, split));
  budget.figure = unquoted(left.substr(split + 1));
  if (budget.scope) budget.statistic = statistic_named(budget.figure);

  if (ends_in_statistic && budget.is_time == (budget.statistic == Statistic::count)) {
    throw Error("the budget '{}' {}", text,
                budget.is_time ? "is on a count, which has no unit"
                               : "is on a time, so it needs a unit: ns, us, µs, ms or s");
  }
  return budget;
}

}  // namespace cs::formula
