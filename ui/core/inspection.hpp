// All that is known of one call.
#pragma once

#include "model/table.hpp"
#include "query/causes.hpp"

namespace cs::ui {

// After the name of the scope that holds it.
inline constexpr const char* excess_mark = "  ◀ the excess";

struct Inspection {
  query::Explanation explanation;
  // Its inner scopes and its counters, each beside a typical call's, and the events of any thread during it.
  Table parts;
};

// Needs a snapshot.
Inspection inspect(store::Session& session, const query::WorstCall& call);

}  // namespace cs::ui
