// The counters that a recording needs.
#pragma once

#include "counters/request.hpp"
#include "record/options.hpp"

namespace cs::record {

// Returns the counters that were asked for, and those that the formulas name. Throws Error for a bad counter
// or formula.
std::vector<counters::Request> requests_in(const Options& options);

// Adds the counters of an earlier session that `options` lacks, such as ones that were turned on while it
// ran.
void add_counters_like(std::span<const Counter> earlier, Options& options);

// The counters of this machine that a formula names, as lists for -e. Throws Error if it does not parse.
std::vector<std::string> counters_named_in(const Formula& formula);

}  // namespace cs::record
