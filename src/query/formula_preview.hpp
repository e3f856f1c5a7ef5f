// What a formula that has not been saved would give.
#pragma once

#include "query/durations.hpp"

namespace cs::query {

// "= 2.5 over the range, and from 1 to 4 in its intervals", or why there is no value. Throws FormulaError.
std::string describe_formula(Session& session, const Formula& formula, TimeRange range);

}  // namespace cs::query
