// All that is known of one call.
#pragma once

#include "model/table.hpp"
#include "query/causes.hpp"

namespace cs::query {

struct Inspection {
  Explanation explanation;
  // The call's inner scopes and counters, each beside a typical call's, and any thread's events during it.
  Table parts;
  std::optional<std::size_t> excess_row{};  // the row of `parts` for the scope that holds the excess
};

Inspection inspect(Session& session, const WorstCall& call, std::shared_ptr<Suspects> suspects);

}  // namespace cs::query
