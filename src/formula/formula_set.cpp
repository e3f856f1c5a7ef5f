#include "formula/formula_set.hpp"

#include "base/text.hpp"

namespace cs::formula {

bool is_column_name(std::string_view name) {
  static const std::vector<std::string_view> names = split(
      "name count total_ns self_ns busy_ns mean_ns stddev_ns min_ns p50_ns p90_ns p99_ns p999_ns max_ns "
      "mean_clock_cycles "
      "max_clock_cycles unfinished folded file line counted coverage running_ns",
      ' ');
  return std::find(names.begin(), names.end(), name) != names.end();
}

FormulaSet::FormulaSet(std::span<const Formula> formulas, std::span<const std::string> counters) {
  for (const Formula& formula : formulas) {
    const auto [place, added] = index_of_.try_emplace(formula.name, entries_.size());
    if (added) entries_.emplace_back();
    entries_[place->second].formula = formula;
  }
  for (Entry& entry : entries_) resolve(entry, counters, 0);
}

std::optional<std::size_t> FormulaSet::find(const std::string& name) const {
  const auto found = index_of_.find(name);
  return found == index_of_.end() ? std::nullopt : std::optional(found->second);
}

void FormulaSet::check() const {
  for (const Entry& entry : entries_) {
    if (entry.problem) throw FormulaError(*entry.problem);
  }
}

void FormulaSet::resolve(Entry& entry, std::span<const std::string> counters, std::size_t depth) {
  if (entry.state != State::fresh) return;
  entry.state = State::resolving;
  try {
    const std::string& name = entry.formula.name;
    if (std::find(counters.begin(), counters.end(), name) != counters.end())
      throw FormulaError(entry.formula, 0, "a formula may not take the name of a counter");
    if (is_column_name(name) || name == "duration")
      throw FormulaError(entry.formula, 0, "a formula may not take the name of a column, or 'duration'");
    entry.expression = parse(entry.formula);
    for (const Reference& reference : entry.expression.references) link(entry, reference, counters, depth);
  } catch (const FormulaError& error) {
    entry.problem = error;
    entry.needs.clear();
  }
  entry.state = State::resolved;
}

void FormulaSet::link(Entry& entry, const Reference& reference, std::span<const std::string> counters,
                      std::size_t depth) {
  const auto fail = [&](const std::string& problem) {
    throw FormulaError(entry.formula, reference.offset, problem);
  };
  if (std::find(counters.begin(), counters.end(), reference.name) != counters.end()) {
    entry.needs[reference.name] |= reference.by_instance;
    return;
  }
  const std::optional<std::size_t> index = find(reference.name);
  if (!index) {
    std::vector<std::string> known(counters.begin(), counters.end());
    for (const Entry& other : entries_) known.push_back(other.formula.name);
    std::erase(known, entry.formula.name);
    bool looks_like_a_difference = false;
    for (const std::string& name : known) looks_like_a_difference |= reference.name.starts_with(name + "-");
    known.emplace_back("duration");
    const std::string name = reference.name.substr(0, 200);
    fail(fmt::format("there is no counter or formula named '{}'.{}{}", name, suggest(name, known),
                     looks_like_a_difference ? " To subtract, put spaces around the '-'." : ""));
  }
  Entry& other = entries_[index.value_or(0)];
  if (other.state == State::resolving)
    fail(fmt::format("'{}' is part of a cycle: it depends on itself", reference.name));
  if (depth < max_depth) resolve(other, counters, depth + 1);
  if (other.state == State::fresh || other.height >= max_depth)
    fail(fmt::format("formulas depend on each other more than {} deep", max_depth));
  entry.height = std::max(entry.height, other.height + 1);
  if (other.problem) {
    const std::string& problem = other.problem->problem();
    fail(problem.starts_with("in '") ? problem : fmt::format("in '{}', {}", reference.name, problem));
  }
  for (const auto& [name, by_instance] : other.needs) entry.needs[name] |= by_instance;
}

// Each formula is worked out once, however many others name it.
const Operand& FormulaSet::value_of(std::size_t index, const std::map<std::string, Operand>& counters,
                                    std::optional<double> duration_s,
                                    std::map<std::size_t, Operand>& known) const {
  if (const auto found = known.find(index); found != known.end()) return found->second;
  const Expression& expression = entries_[index].expression;
  const auto operand_of = [&](std::size_t reference) -> const Operand& {
    const std::string& name = expression.references[reference].name;
    const auto counter = counters.find(name);
    return counter != counters.end() ? counter->second
                                     : value_of(index_of_.at(name), counters, duration_s, known);
  };
  const std::optional<double> value = formula::evaluate(expression, operand_of, duration_s);
  return known[index] = {value};
}

std::optional<double> FormulaSet::evaluate(std::size_t index, const std::map<std::string, Operand>& counters,
                                           std::optional<double> duration_s) const {
  std::map<std::size_t, Operand> known;
  return entries_[index].problem ? std::nullopt : value_of(index, counters, duration_s, known).whole;
}

}  // namespace cs::formula
