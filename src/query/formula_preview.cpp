#include "query/formula_preview.hpp"

#include "base/units.hpp"
#include "query/formulas.hpp"

namespace cs::query {

std::string describe_formula(Session& session, const Formula& formula, TimeRange range) {
  const Formulas formulas(session, {&formula, 1});
  const Counter& counter = *std::find_if(formulas.counters().begin(), formulas.counters().end(),
                                         [&](const Counter& other) { return other.name == formula.name; });
  const FormulaValue value = formulas.over(counter, range);
  if (!value.value) return "No value: " + formulas.status(counter, value, range);
  SampleSummary intervals;
  for (const Sample& sample : formulas.all_intervals(counter, range).value_or(std::vector<Sample>()))
    intervals.add(sample);
  return fmt::format("= {}{} over the range{}", value.estimated ? "~ " : "", format_amount(*value.value),
                     intervals.count < 2 ? ""
                                         : fmt::format(", and from {} to {} in its intervals",
                                                       format_amount(static_cast<double>(intervals.min)),
                                                       format_amount(static_cast<double>(intervals.max))));
}

}  // namespace cs::query
