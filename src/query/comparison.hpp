// What changed between two sessions, or two ranges of one. docs/comparing.md states the method.
#pragma once

#include "query/noise.hpp"
#include "query/tables.hpp"

namespace cs::query {

struct Side {
  Session& session;
  TimeRange range;
};

// Each of the two tables starts with the columns that people should see of it, and has all the others too.
struct Comparison {
  Table scopes;     // and then pools, each sorted by impact; the tail's columns come before 'verdict'
  Table counters;   // and formulas
  Notices machine;  // how the machine differed between the runs

  // The scopes and then the counters, as CSV and JSON have them.
  [[nodiscard]] Table as_one_table() const;
};

// Takes its own snapshots.
Comparison compare(Side before, Side after, Notices& notices);

}  // namespace cs::query
