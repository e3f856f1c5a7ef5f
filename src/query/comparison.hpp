// What changed between two sessions, or two ranges of one. docs/comparing.md states the method.
#pragma once

#include "query/noise.hpp"
#include "query/tables.hpp"

namespace cs::query {

struct Side {
  Session& session;
  TimeRange range;
};

// How the columns 'verdict' and 'tail' write a verdict.
const char* name_of(Verdict verdict);

// The two tables have the same columns, and each shows people those that suit it.
struct Comparison {
  Table scopes;    // and then pools, each sorted by impact
  Table counters;  // and formulas

  // The scopes and then the counters, as CSV and JSON have them.
  [[nodiscard]] Table as_one_table() const;
};

// Takes its own snapshots.
Comparison compare(Side before, Side after, Notices& notices);

}  // namespace cs::query
