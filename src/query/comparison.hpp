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

// A row for each scope, sorted by impact, and then one for each counter and formula. It takes its own
// snapshots.
Table compare(Side before, Side after, Notices& notices);
// The scopes and the counters, each with the columns that suit it.
std::array<Table, 2> split_for_people(const Table& comparison);

}  // namespace cs::query
