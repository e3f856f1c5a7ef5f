// The table with a row for each counter and formula.
#include "query/formulas.hpp"
#include "query/table_writers.hpp"
#include "store/schema.hpp"

namespace cs::query {
namespace {

Cell if_any(const SampleSummary& samples, Number value) {
  return samples.count == 0 ? Cell() : cell(std::optional(value));
}

// The number of instances, and their average, least and greatest.
std::array<Cell, 4> across_instances(Session& session, const Counter& whole, const SampleSummary& samples,
                                     TimeRange range) {
  std::vector<Number> values;
  for (const InstanceFigure& instance :
       instance_figures(session, whole, samples, instances_of(session, whole.id),
                        [&](CounterId id) { return samples_in(session, id, range); })) {
    if (instance.value) values.push_back(*instance.value);
  }
  if (values.empty()) return {};
  Number sum = 0;
  for (const Number value : values) sum += value;
  const auto [least, greatest] = std::minmax_element(values.begin(), values.end());
  return {std::ssize(values), cell(std::optional(sum / static_cast<Number>(values.size()))),
          cell(std::optional(*least)), cell(std::optional(*greatest))};
}

Row counter_row(Session& session, const Counter& counter, TimeRange range) {
  const SampleSummary samples = samples_in(session, counter.id, range);
  const auto [instances, average, least, greatest] = across_instances(session, counter, samples, range);
  return {counter.name,
          std::string(store::counter_kinds.at(index_of(counter.kind))),
          cell_unless_empty(counter.unit),
          samples.count,
          cell(total_of(counter, samples)),
          cell(samples.mean()),
          if_any(samples, samples.min),
          if_any(samples, samples.max),
          cell(samples.coverage()),
          status_of(counter, samples),
          instances,
          average,
          least,
          greatest,
          cell_unless_empty(counter.note)};
}

Row formula_row(const Formulas& formulas, const Counter& formula, TimeRange range) {
  const FormulaValue value = formulas.over(formula, range);
  const std::optional<std::vector<Sample>> intervals = formulas.all_intervals(formula, range);
  SampleSummary samples;
  for (const Sample& sample : intervals.value_or(std::vector<Sample>())) samples.add(sample);
  return {formula.name,
          "formula",
          {},
          intervals ? Cell(samples.count) : Cell(),
          cell(value.value),
          cell(formulas.mean_over(formula, range)),
          if_any(samples, samples.min),
          if_any(samples, samples.max),
          cell(value.coverage),
          formulas.status(formula, value, range),
          {},
          {},
          {},
          {},
          formula.note + (intervals ? "" : " (a shorter range gives its minimum and maximum)")};
}

}  // namespace

void write_counters(TableJob& job) {
  const Formulas formulas(job.session, job.question.formulas);
  const std::optional<CounterId> only = job.named_counter(formulas);
  if (is_thinned(job.session, job.question.range)) job.widen_range();
  job.sink.begin({{"name", Style::text, "Name"},
                  {"kind", Style::text},
                  {"unit", Style::text},
                  {"samples", Style::amount, "Samples"},
                  {"total", Style::row_unit, "Total"},
                  {"mean", Style::row_unit, "Mean"},
                  {"min", Style::row_unit, "Min"},
                  {"max", Style::row_unit, "Max"},
                  {"coverage", Style::share, "Coverage"},
                  {"status", Style::text, "Status"},
                  {"instances", Style::amount, "Instances", true},
                  {"instance_avr", Style::row_unit, "Inst. avr", true},
                  {"instance_min", Style::row_unit, "Inst. min", true},
                  {"instance_max", Style::row_unit, "Inst. max", true},
                  {"note", Style::text, "Note", true}});
  for (const Counter& counter : job.session.counters()) {
    if (counter.is_listed() && counter.id == only.value_or(counter.id))
      job.add(counter_row(job.session, counter, job.question.range));
  }
  for (const Counter& formula : formulas.counters()) {
    if (formula.id == only.value_or(formula.id)) job.add(formula_row(formulas, formula, job.question.range));
  }
}

}  // namespace cs::query
