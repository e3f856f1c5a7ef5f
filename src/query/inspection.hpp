// All that is known of one call.
#pragma once

#include "model/table.hpp"
#include "query/causes.hpp"

namespace cs::query {

// The call's own thread, or one that kept the thread before it from going on.
struct ChainLink {
  ThreadId thread{};
  std::string relation;  // "held by", "joins" or "preempted by"; empty for the call's own thread
  std::string doing;     // "40.9 ms waiting for the mutex g_cache"
  StackRef stack;        // null if none holds most of that time
};

struct Inspection {
  Explanation explanation;
  // The call's inner scopes and counters, each beside a typical call's, and any thread's events during it.
  Table parts;
  std::optional<std::size_t> excess_row{};  // the row of `parts` for the scope that holds the excess
  std::vector<ChainLink> chain{};           // empty unless there is a stack or another thread to show
};

Inspection inspect(Session& session, const WorstCall& call, std::shared_ptr<Suspects> suspects);

// One row for each frame of each link, the innermost first.
Table chain_table(std::span<const ChainLink> chain, std::span<const Thread> threads);

}  // namespace cs::query
