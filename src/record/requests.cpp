#include "record/requests.hpp"

#include "counters/catalogue.hpp"
#include "formula/formula_set.hpp"

namespace cs::record {

namespace {

// Whether the name is that of a counter. Any other name is a formula, a plotted value or a mistake.
bool names_a_counter(const std::string& name) {
  try {
    const std::vector<counters::Request> requests = counters::parse_requests(std::vector{name});
    return requests.size() == 1 && requests.front().name == name;
  } catch (const Error&) {
    return false;
  }
}

std::vector<std::string> lists_in(const Options& options) {
  const auto kind = options.all_cpus ? kernel::TargetKind::machine : kernel::TargetKind::running;
  return options.counters.empty() ? counters::default_counters(kind) : options.counters;
}

}  // namespace

std::vector<std::string> counters_named_in(const Formula& formula) {
  std::vector<std::string> names;
  for (const formula::Reference& reference : formula::parse(formula).references) {
    if (names_a_counter(reference.name)) names.push_back(reference.name);
  }
  return names;
}

void add_counters_like(std::span<const Counter> earlier, Options& options) {
  options.counters = lists_in(options);
  std::set<std::string> known;
  for (const counters::Request& request : counters::parse_requests(options.counters))
    known.insert(request.name);
  for (const Counter& counter : earlier) {
    if (counter.origin < CounterOrigin::formula && !known.contains(counter.name) &&
        names_a_counter(counter.name))
      options.counters.push_back(counter.name);
  }
}

std::vector<counters::Request> requests_in(const Options& options) {
  std::vector<std::string> lists = lists_in(options);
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
