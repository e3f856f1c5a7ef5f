// Formulas that may name counters and each other.
#pragma once

#include "formula/expression.hpp"

#include <map>
#include <span>

namespace cs::formula {

class FormulaSet {
 public:
  // Of two formulas with one name, the later stands. One that is wrong is kept with its problem, and so is
  // any that names it.
  FormulaSet(std::span<const Formula> formulas, std::span<const std::string> counters);

  [[nodiscard]] std::size_t size() const { return entries_.size(); }
  [[nodiscard]] const Formula& formula(std::size_t index) const { return entries_[index].formula; }
  [[nodiscard]] const std::optional<FormulaError>& problem(std::size_t index) const {
    return entries_[index].problem;
  }
  [[nodiscard]] std::optional<std::size_t> find(const std::string& name) const;

  // Throws the first problem.
  void check() const;

  // The counters that it needs, through other formulas too, and whether it needs their instances.
  [[nodiscard]] const std::map<std::string, bool>& needs(std::size_t index) const {
    return entries_[index].needs;
  }

  // `counters` has everything that it needs.
  [[nodiscard]] std::optional<double> evaluate(std::size_t index,
                                               const std::map<std::string, Operand>& counters,
                                               std::optional<double> duration_s) const;

 private:
  enum class State : std::uint8_t { fresh, resolving, resolved };
  struct Entry {
    Formula formula;
    Expression expression{};
    std::optional<FormulaError> problem{};
    std::map<std::string, bool> needs{};
    std::size_t height = 0;  // of the longest chain of formulas below it
    State state = State::fresh;
  };

  void resolve(Entry& entry, std::span<const std::string> counters, std::size_t depth);
  void link(Entry& entry, const Reference& reference, std::span<const std::string> counters,
            std::size_t depth);
  const Operand& value_of(std::size_t index, const std::map<std::string, Operand>& counters,
                          std::optional<double> duration_s, std::map<std::size_t, Operand>& known) const;

  std::vector<Entry> entries_;
  std::map<std::string, std::size_t> index_of_;
};

// Whether the scopes table has a column of its own by this name.
bool is_column_name(std::string_view name);

}  // namespace cs::formula
