#include "import/rocprof/derived_metrics.hpp"

#include "formula/expression.hpp"

#include <set>

namespace cs::importing {
namespace {

// Copies each definition's description to its counter. Returns the names of all listed counters.
std::vector<std::string> describe_counters(store::SessionBuilder& builder,
                                           const GpuDefinitions& definitions) {
  std::vector<std::string> names;
  for (Counter counter : builder.counters()) {
    if (!counter.is_listed()) continue;
    names.push_back(counter.name);
    const auto defined = definitions.counters.find(counter.name);
    if (defined == definitions.counters.end()) continue;
    const std::string& description = defined->second.description;
    counter.note = counter.note.empty() || description.empty()
                       ? description + counter.note
                       : fmt::format("{} ({})", description, counter.note);
    builder.update_counter(counter);
  }
  return names;
}

// A metric that lacks only constants is kept too, since a report can be given those.
std::vector<Formula> choose_metrics(ImportedSession& session, const GpuDefinitions& definitions,
                                    std::span<const std::string> counters, std::span<const Formula> given) {
  const std::vector<GpuMetric> metrics = gpu_metrics(definitions, counters, given);
  std::set<std::string> wanted;
  std::set<std::string> constants;
  std::size_t ready = 0;
  std::size_t waiting = 0;
  std::size_t left_out = 0;
  for (const GpuMetric& metric : metrics) {
    if (!metric.problem.empty()) ++left_out;
    if (!metric.uses_counters) continue;
    ++(metric.constants.empty() ? ready : waiting);
    wanted.insert(metric.formula.name);
    wanted.insert(metric.formulas.begin(), metric.formulas.end());
    constants.insert(metric.constants.begin(), metric.constants.end());
  }
  for (const Formula& formula : given) {
    for (const formula::Reference& reference : formula::parse(formula).references)
      wanted.insert(reference.name);
  }
  session.note(
      fmt::format("Derived metrics of {}: {} are worked out, and {} need counters that the file lacks.",
                  definitions.gpu, ready, left_out));
  if (waiting > 0) {
    session.note(fmt::format("{} more need constants, which -m NAME=VALUE gives to import or report: {}.",
                             waiting, fmt::join(constants, ", ")));
  }
  std::vector<Formula> formulas;
  for (const GpuMetric& metric : metrics) {
    if (wanted.contains(metric.formula.name)) formulas.push_back(metric.formula);
  }
  return formulas;
}

}  // namespace

std::vector<Formula> apply_definitions(ImportedSession& session, const GpuDefinitions& definitions,
                                       std::span<const Formula> given) {
  const std::vector<std::string> counters = describe_counters(session.builder(), definitions);
  session.builder().set_info("gpu", definitions.gpu);
  for (const std::string& notice : definitions.notices) session.note(notice + ".");
  return choose_metrics(session, definitions, counters, given);
}

}  // namespace cs::importing
