// A parsed formula. docs/counters.md describes the language.
#pragma once

#include "base/error.hpp"
#include "model/records.hpp"

#include <functional>
#include <vector>

namespace cs::formula {

inline constexpr std::size_t max_depth = 200;
inline constexpr std::size_t max_bytes = 64U << 10U;

class FormulaError : public Error {
 public:
  // `offset` is in bytes, into the formula's text.
  FormulaError(const Formula& formula, std::size_t offset, const std::string& problem);

  // In characters, from 1.
  [[nodiscard]] std::size_t position() const { return position_; }
  [[nodiscard]] const std::string& problem() const { return problem_; }

 private:
  std::size_t position_;
  std::string problem_;
};

struct Reference {
  std::string name;
  std::size_t offset = 0;
  bool quoted = false;
  bool by_instance = false;  // it needs more than the sum
};

struct Operation {
  enum class Kind : std::uint8_t {
    number,
    duration,
    whole,
    instance,
    sum,
    avr,
    min,
    max,
    negate,
    add,
    subtract,
    multiply,
    divide,
    pow,
    exclusive_or
  };

  Kind kind = Kind::number;
  double number = 0;
  std::size_t reference = 0;
  std::optional<std::size_t> index{};  // the instance, or how many to reduce
};

// In postfix order, so that neither evaluating nor destroying it recurses.
struct Expression {
  std::vector<Operation> operations;
  std::vector<Reference> references;
};

// Throws FormulaError.
Expression parse(const Formula& formula);

// Splits "NAME = FORMULA". Throws Error.
Formula split_definition(std::string_view definition);

// As it has to be written in a formula.
std::string quote_if_needed(const std::string& name);

struct Operand {
  struct Instance {
    bool present = true;  // one that had no samples is left out of reductions
    std::optional<double> value;
  };

  std::optional<double> whole;
  std::vector<Instance> instances{};  // none if the whole is the only one
};

// `operand_of` takes an index into the references.
std::optional<double> evaluate(const Expression& expression,
                               const std::function<const Operand&(std::size_t)>& operand_of,
                               std::optional<double> duration_s);

}  // namespace cs::formula
