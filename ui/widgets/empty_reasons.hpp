#pragma once

#include "core/session_view.hpp"
#include "widgets/empty_state.hpp"

namespace cs::ui {

// Why a table of the dashboard has no rows, and what to do about it.
EmptyState::Text why_empty(const SessionView& view, const std::string& table, bool filtered,
                           const query::Notices& notices);

}  // namespace cs::ui
