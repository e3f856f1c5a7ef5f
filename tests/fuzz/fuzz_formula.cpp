// Each line is a formula's definition. Whatever they are, each gives a finite value, none, or a FormulaError.
#include "base/text.hpp"
#include "formula/formula_set.hpp"

#include <cmath>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace cs::formula;
  static const std::map<std::string, Operand> operands{
      {"a", {6}}, {"page-faults", {0}}, {"gone", {}}, {"X", {3, {{true, 1}, {false, {}}, {true, 2}}}}};
  static const std::vector<std::string> counters{"a", "page-faults", "gone", "X"};

  std::vector<cs::Formula> formulas;
  for (const std::string_view line : cs::split({reinterpret_cast<const char*>(data), size}, '\n')) {
    try {
      formulas.push_back(split_definition(line));
    } catch (const cs::Error&) {
      formulas.push_back({"unnamed", std::string(line)});
    }
  }
  const FormulaSet set(formulas, counters);
  for (std::size_t i = 0; i < set.size(); ++i) {
    const std::optional<double> value = set.evaluate(i, operands, 2);
    const std::optional<FormulaError>& problem = set.problem(i);
    if (value && (problem || !std::isfinite(*value))) std::abort();
    if (problem && (problem->position() < 1 || problem->position() > set.formula(i).text.size() + 1))
      std::abort();
  }
  return 0;
}
