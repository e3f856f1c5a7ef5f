#pragma once

#include "base/time.hpp"

namespace cs::record {

// How far a recording has come.
struct Totals {
  Nanos elapsed_ns = 0;
  std::int64_t calls = 0;
  std::int64_t losses = 0;
  std::int64_t size_bytes = 0;
  std::int64_t deadlocks = 0;
};

}  // namespace cs::record
