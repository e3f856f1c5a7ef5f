// Where the time moved between two sessions, or two ranges of one.
#pragma once

#include "query/comparison.hpp"
#include "query/flame_tree.hpp"

namespace cs::query {

struct DifferenceQuestion {
  // A scope or turns, whose time for each call is compared. With none, shares of all the stacks' time are.
  std::optional<std::string> name;
  bool with_idle = false;
  FlameDirection direction = FlameDirection::top_down;
};

struct FlameDifference {
  FlameTree tree;  // empty unless both sides have stacks
  Notices notices;
};

// Takes its own snapshots.
FlameDifference flame_difference(Side before, Side after, const DifferenceQuestion& question);

}  // namespace cs::query
