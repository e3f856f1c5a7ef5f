// Lists functions with their verdicts, for `list --functions` and for a picker.
#pragma once

#include "model/table.hpp"
#include "timed/program.hpp"

namespace cs::timed {

struct ListedFunction {
  std::string name;  // with its parameters, if another function of the module has the same name
  std::string module;
  std::uint64_t size = 0;
  std::string why_not;  // empty if it can be timed
  std::string pattern;  // what to give to --time
};

// With no pattern it lists the program's own functions, and with one it searches the libraries too. Nothing
// of the command is run. Throws Error if there is no such program, or if the pattern matches nothing.
std::vector<ListedFunction> list_functions(const Command& command, const std::optional<std::string>& pattern);

Table table_of(const std::vector<ListedFunction>& functions);

}  // namespace cs::timed
