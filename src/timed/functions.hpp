// A module's functions as the source has them, each with the bodies that the compiler made of it.
#pragma once

#include "model/function_pattern.hpp"
#include "timed/verdicts.hpp"

#include <set>

namespace cs::timed {

struct Selection {
  std::vector<FunctionPattern> wanted;
  std::vector<FunctionPattern> left_out;

  // The patterns that apply to a module. `loaded_as` is the name by which it was asked for.
  [[nodiscard]] Selection for_module(const Binary& binary, std::string_view loaded_as) const;
};

struct Function {
  const Binary* binary = nullptr;
  std::string_view symbol;  // the one that a pattern matched
  std::string name;         // demangled, without parameters
  std::string_view source;
  std::uint64_t address = 0;
  std::uint64_t size = 0;
  // It is timed in all its copies or in none, since part of a count would be a wrong count.
  std::optional<Refusal> refusal;
  std::vector<plan::Patch> patches;
  std::string scope;  // tells it from every other function of its module, whether that matched or not
};

struct Findings {
  std::vector<Function> functions;  // in order of address
  std::vector<plan::Patch> guards;
  bool lacks_a_guard = false;
  std::set<std::string> matched;  // the wanted patterns that matched a function, even one that is left out
  std::set<std::string> used_to_leave_out;  // the other patterns that matched one of those functions
};

Findings find_functions(const Binary& binary, const Selection& selection);

// "Box::get" for "Box<int>::get<char>".
std::string without_template_arguments(std::string_view name);

}  // namespace cs::timed
