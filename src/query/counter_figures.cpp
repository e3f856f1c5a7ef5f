#include "query/counter_figures.hpp"

#include "query/formulas.hpp"

namespace cs::query {

std::vector<CounterFigures> counter_figures(Session& session, TimeRange range,
                                            std::span<const Formula> more) {
  if (is_thinned(session, range)) range = widen(session, range);
  std::vector<CounterFigures> all;
  for (const Counter& counter : session.counters()) {
    if (!counter.is_listed()) continue;
    const SampleSummary samples = samples_in(session, counter.id, range);
    const std::optional<Number> overall = figure_of(counter, samples);
    const bool has_maximum = counter.kind == CounterKind::gauge && samples.count > 0;
    all.push_back({counter.name, counter.kind, counter.unit, overall,
                   has_maximum ? std::optional<Number>(samples.max) : overall,
                   is_estimate(counter, samples)});
  }
  const Formulas formulas(session, more);
  for (const Counter& formula : formulas.counters()) {
    const FormulaValue result = formulas.over(formula, range);
    all.push_back({formula.name, CounterKind::formula, "", result.value, result.value, result.estimated});
  }
  return all;
}

}  // namespace cs::query
