// The columns that counted scopes add to the scopes table: each counter, each formula, 'counted' and
// 'coverage'.
#pragma once

#include "model/table.hpp"
#include "query/call_filter.hpp"
#include "query/formulas.hpp"

namespace cs::query {

class CountedColumns {
 public:
  CountedColumns(Session& session, std::span<const Formula> more, TimeRange range, const CallFilter& filter);

  void add_columns(std::vector<Column>& columns) const;
  void add_cells(NameId scope, const ScopeStats& stats, Row& row) const;

 private:
  Formulas formulas_;
  std::vector<Counter> counters_;
  std::map<NameId, std::map<CounterId, SampleSummary>> by_scope_;
};

}  // namespace cs::query
