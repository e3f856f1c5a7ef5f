#include "formula/expression.hpp"

#include <cmath>

namespace cs::formula {
namespace {

using Kind = Operation::Kind;

// Missing is NaN while a formula is worked out.
constexpr double missing = NAN;

double reduce(const Operand& operand, Kind kind, std::optional<std::size_t> first) {
  const std::vector<Operand::Instance> alone{{true, operand.whole}};
  const std::vector<Operand::Instance>& instances = operand.instances.empty() ? alone : operand.instances;
  if (kind == Kind::instance)
    return first < instances.size() ? instances[first.value_or(0)].value.value_or(missing) : missing;
  // Asking for more instances than there are names some that are missing.
  if (first > instances.size()) return missing;
  double result = missing;
  double count = 0;
  for (std::size_t i = 0; i < first.value_or(instances.size()); ++i) {
    if (!instances[i].present) continue;
    if (!instances[i].value) return missing;
    const double value = instances[i].value.value_or(0);
    result = count++ == 0        ? value
             : kind == Kind::min ? std::min(result, value)
             : kind == Kind::max ? std::max(result, value)
                                 : result + value;
  }
  return kind == Kind::avr ? result / count : result;
}

double combine(Kind kind, double a, double b) {
  if (std::isnan(a) || std::isnan(b)) return missing;
  switch (kind) {
    case Kind::add: return a + b;
    case Kind::subtract: return a - b;
    case Kind::multiply: return a * b;
    case Kind::divide: return a / b;
    case Kind::pow: return std::pow(a, b);
    default: {
      const auto fits = [](double value) { return value >= 0 && value < 0x1p64; };
      return fits(a) && fits(b)
                 ? static_cast<double>(static_cast<std::uint64_t>(a) ^ static_cast<std::uint64_t>(b))
                 : missing;
    }
  }
}

}  // namespace

std::optional<double> evaluate(const Expression& expression,
                               const std::function<const Operand&(std::size_t)>& operand_of,
                               std::optional<double> duration_s) {
  std::vector<double> stack;
  for (const Operation& operation : expression.operations) {
    if (operation.kind == Kind::negate) {
      stack.back() = 0 - stack.back();
    } else if (operation.kind > Kind::negate) {
      const double right = stack.back();
      stack.pop_back();
      stack.back() = combine(operation.kind, stack.back(), right);
    } else if (operation.kind >= Kind::instance) {
      stack.push_back(reduce(operand_of(operation.reference), operation.kind, operation.index));
    } else {
      stack.push_back(
          operation.kind == Kind::number
              ? operation.number
              : (operation.kind == Kind::duration ? duration_s : operand_of(operation.reference).whole)
                    .value_or(missing));
    }
    // An infinite result becomes missing at once, or else 1/(1/0) would come out as 0.
    if (std::isinf(stack.back())) return std::nullopt;
  }
  return std::isnan(stack.back()) ? std::nullopt : std::optional(stack.back());
}

}  // namespace cs::formula
