// Decides which functions can be patched safely, and makes their patches.
#pragma once

#include "timed/displacing.hpp"
#include "timed/special.hpp"

namespace cs::timed {

using Verdict = std::variant<plan::Patch, Refusal>;

struct Verdicts {
  std::vector<Verdict> of_bodies;
  std::vector<plan::Patch> guards;
  bool lacks_a_guard = false;
};

// Gives a verdict for each body, in the same order. A patch has no name yet.
Verdicts judge(const Binary& binary, std::span<const Body* const> bodies);

}  // namespace cs::timed
