#pragma once

#include "store/bytes.hpp"
#include "store/sqlite.hpp"

namespace cs::store {

// Reads a time, a duration or a count from a row. Throws Malformed if it is outside the range in which
// arithmetic on it is safe.
inline std::int64_t bounded(const Query& row, int column) {
  const std::int64_t value = row.integer(column);
  if (value < 0 || value > end_of_time) throw Malformed("a time or a count is out of range");
  return value;
}

inline std::optional<std::int64_t> bounded_if_any(const Query& row, int column) {
  return row.is_null(column) ? std::nullopt : std::optional(bounded(row, column));
}

}  // namespace cs::store
