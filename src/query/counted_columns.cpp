#include "query/counted_columns.hpp"

#include <cmath>
#include <set>

namespace cs::query {

CountedColumns::CountedColumns(Session& session, std::span<const Formula> more, TimeRange range,
                               const CallFilter& filter)
    : formulas_(session, more) {
  std::set<std::optional<CounterId>> by_scope;
  for (const Counter& counter : session.counters()) {
    if (counter.scope) by_scope.insert(counter.whole);
  }
  for (const Counter& counter : session.counters()) {
    if (counter.is_listed() && (counter.kind == CounterKind::count || by_scope.contains(counter.id)))
      counters_.push_back(counter);
  }
  for (auto& [id, samples] :
       filter.any() ? counts_where(session, range, filter) : counted_calls_in(session, range)) {
    const Counter& part = session.counter(id);
    if (part.whole && part.scope && samples.count + samples.missing > 0)
      by_scope_[*part.scope][*part.whole] = std::move(samples);
  }
}

void CountedColumns::add_columns(std::vector<Column>& columns) const {
  for (const std::vector<Counter>* group : {&counters_, &formulas_.counters()}) {
    for (const Counter& counter : *group) {
      const std::string name = counter.name + (formula::is_column_name(counter.name) ? " (counter)" : "");
      columns.push_back(
          {name, counter.unit == "ns" ? Style::duration : Style::amount,
           counter.unit.empty() || counter.unit == "ns" ? name : name + " (" + counter.unit + ")", true});
    }
  }
  const bool any_estimate = std::any_of(by_scope_.begin(), by_scope_.end(), [](const auto& scope) {
    return std::any_of(scope.second.begin(), scope.second.end(), [](const auto& part) {
      return part.second.count > 0 && part.second.coverage() < 1.0;
    });
  });
  columns.push_back({"counted", Style::amount});
  columns.push_back({"coverage", Style::share, any_estimate ? "Coverage" : ""});
}

void CountedColumns::add_cells(NameId scope, const ScopeStats& stats, Row& row) const {
  const auto found = by_scope_.find(scope);
  if (found == by_scope_.end()) {
    row.resize(row.size() + counters_.size() + formulas_.counters().size());
    row.insert(row.end(), {std::int64_t{0}, Cell()});
    return;
  }
  const auto lookup = [&](CounterId id) {
    return found->second.contains(id) ? found->second.at(id) : SampleSummary();
  };
  std::int64_t counted = 0;
  std::optional<double> coverage;
  for (const Counter& counter : counters_) {
    const SampleSummary samples = lookup(counter.id);
    row.push_back(cell(figure_of(counter, samples)));
    counted = std::max(counted, samples.count + samples.missing);
    if (samples.count > 0) coverage = std::min(coverage.value_or(1), samples.coverage().value_or(1));
  }
  const Nanos counted_ns = counted == stats.count()
                               ? stats.total_ns()
                               : std::llround(stats.mean_ns().value_or(0) * static_cast<double>(counted));
  for (const Counter& formula : formulas_.counters())
    row.push_back(cell(formulas_.evaluate(formula, lookup, counted_ns).value));
  row.insert(row.end(), {counted, cell(coverage)});
}

}  // namespace cs::query
