// What "Time this function" needs to know about a frame of a stack.
#pragma once

#include "core/machine.hpp"
#include "model/stacks.hpp"
#include "query/outline.hpp"
#include "record/options.hpp"

namespace cs::ui {

// The first scope of the session that the pattern, which is one of `pattern_for`, has made.
std::optional<query::Subject> scope_timed_by(const query::Outline& outline, const std::string& pattern);

// Why the session cannot be run again with this function timed, in a few words. It is empty if only the
// function's code can tell.
std::string why_not_timeable(const query::Outline& outline, const Frame& frame);

// Returns the options with the function timed as well. It reads the function's module on `machine`, which may
// take seconds. Throws Error, with the reason, if the run would not time the function.
record::Options with_function_timed(record::Options options, const Frame& frame, const Machine& machine,
                                    const remote::CancelCheck& cancelled);

}  // namespace cs::ui
