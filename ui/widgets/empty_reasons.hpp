#pragma once

#include "core/profile_choice.hpp"
#include "core/table_id.hpp"
#include "query/outline.hpp"
#include "query/tables.hpp"
#include "widgets/empty_state.hpp"

namespace cs::ui {

struct EmptyTable {
  TableId table = TableId::scopes;
  bool live = false;
  bool filtered = false;
  std::optional<query::Subject> scope;  // the one that is chosen
  query::Notices notices;
};

// Whether the command ended in an error before it can have done any work.
bool failed_at_once(const query::Digest& digest);

// Why a table of the dashboard has no rows, and what to do about it.
EmptyState::Text why_empty(const EmptyTable& empty, const query::Outline& outline);
// The same for the flame graph, and the tables of functions and waits. `what` is "stacks" or "waits".
EmptyState::Text why_no_stacks(const QString& what, const ProfileChoice& choice, bool live,
                               const query::Notices& notices, const query::Outline& outline);

}  // namespace cs::ui
