// The 'histogram' and 'worst' tables, for those who already have what goes in them.
#pragma once

#include "model/table.hpp"
#include "query/causes.hpp"

namespace cs::query {

Table histogram_table(const Histogram& histogram, Histogram::Bin bins_per_row = 1);
Table worst_table(const Session& session, std::span<const Explanation> calls);

}  // namespace cs::query
