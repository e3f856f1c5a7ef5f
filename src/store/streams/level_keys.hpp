#pragma once

#include "store/buckets.hpp"

#include <fmt/format.h>

namespace cs::store {

// The `GrowingTable::keys_since` of a table whose column `key` is a `summary_key`.
inline std::string keys_of_each_level(std::string_view table) {
  return fmt::format(
      "WITH levels (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM levels WHERE n + 1 < {0})"
      " SELECT n * {1} + (?1 >> ({2} + {3} * n)) * {4},"
      " (SELECT coalesce(max(key), 0) FROM {5} WHERE key < (n + 1) * {1}) FROM levels",
      level_count, summary_key({1, 0}, {}), shift_of(0), shift_of(1) - shift_of(0), summary_key({0, 1}, {}),
      table);
}

}  // namespace cs::store
