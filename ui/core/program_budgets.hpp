// The budgets of each program, remembered between its runs, so that they follow it when its arguments change.
#pragma once

#include "query/outline.hpp"
#include "record/options.hpp"

namespace cs::ui {

// The user has given the session these budgets, which may be none.
void remember_budgets(const query::Outline& outline, std::span<const std::string> budgets);
// Takes the session's budgets, if it has any. Those of a session that this window did not record may be old
// or another user's, so they are taken only if the program has none yet.
void remember_budgets_of(const query::Outline& outline, bool is_own_recording);

std::vector<std::string> budgets_of_program(const record::Options& options);

}  // namespace cs::ui
