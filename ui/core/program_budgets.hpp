// The budgets of each program, remembered between its runs, so that they follow it when its arguments change.
#pragma once

#include "query/outline.hpp"

namespace cs::ui {

// The user has given the session these budgets, which may be none.
void remember_edited_budgets(const query::Outline& outline, std::span<const std::string> budgets);
// Takes the session's budgets, if it has any, unless the program has had others since the session started.
void remember_budgets_of(const query::Outline& outline);

std::vector<std::string> budgets_of_program(std::span<const std::string> command);

}  // namespace cs::ui
