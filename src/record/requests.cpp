#include "record/requests.hpp"

#include "counters/catalogue.hpp"
#include "formula/formula_set.hpp"

namespace cs::record {

std::vector<std::string> counters_named_in(const Formula& formula) {
  std::vector<std::string> names;
  for (const formula::Reference& reference : formula::parse(formula).references) {
    try {
      const std::vector<counters::Request> requests = counters::parse_requests(std::vector{reference.name});
      if (requests.size() == 1 && requests.front().name == reference.name) names.push_back(reference.name);
    } catch (const Error&) {
      // It is a formula, a plotted value or a mistake, which the formula's own check tells apart.
    }
  }
  return names;
}

std::vector<counters::Request> requests_in(const Options& options) {
  const auto kind = options.all_cpus ? counters::TargetKind::machine : counters::TargetKind::running;
  std::vector<std::string> lists =
      options.counters.empty() ? counters::default_counters(kind) : options.counters;
  std::set<std::string> formula_names;
  for (const Formula& formula : options.formulas) formula_names.insert(formula.name);
  std::vector<std::string> known =
      options.formulas.empty() ? std::vector<std::string>() : counters::catalogue_names();
  for (const Formula& formula : options.formulas) {
    for (const std::string& name : counters_named_in(formula)) {
      if (!formula_names.contains(name)) lists.push_back(name);
    }
    // The program has yet to say what it plots, so a name in backticks is taken on trust.
    for (const formula::Reference& reference : formula::parse(formula).references) {
      if (reference.quoted && !formula_names.contains(reference.name)) known.push_back(reference.name);
    }
  }
  std::vector<counters::Request> requests = counters::parse_requests(lists);
  for (const counters::Request& request : requests) known.push_back(request.name);
  formula::FormulaSet(options.formulas, known).check();
  return requests;
}

}  // namespace cs::record
