// Says why a pattern matches no function.
#pragma once

#include "model/function_pattern.hpp"
#include "timed/program.hpp"

namespace cs::timed {

struct Miss {
  std::string text;
  // Nothing suggests a mistake, so it may mean a library that is loaded later, or another program.
  bool may_match_later = false;
};

Miss explain_miss(const FunctionPattern& pattern, std::span<const StartingModule> modules);

}  // namespace cs::timed
