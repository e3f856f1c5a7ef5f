// What a session's times stand for. An imported file with no timestamps is laid out in order instead.
#pragma once

#include "base/time.hpp"

#include <cstdint>
#include <string_view>

namespace cs {

enum class AxisKind : std::uint8_t {
  time,
  dispatch_order,  // of a GPU's kernels
  report_order,    // of perf stat's reports
  other_order,     // one that this release has no name for
};

// How far apart dispatches or reports are placed, on an axis that is only an order.
constexpr Nanos spacing_ns(AxisKind kind) { return kind == AxisKind::report_order ? second : millisecond; }

// What the info key `axis` and an exported trace hold. Old files have these words, so they never change.
constexpr std::string_view stored_word(AxisKind kind) {
  switch (kind) {
    case AxisKind::time: return "";
    case AxisKind::dispatch_order: return "dispatch order";
    case AxisKind::report_order: return "report order";
    case AxisKind::other_order: break;
  }
  return "order";
}

// An unknown word is never taken for time, since that would make durations up.
constexpr AxisKind axis_stored_as(std::string_view word) {
  for (const AxisKind kind : {AxisKind::time, AxisKind::dispatch_order, AxisKind::report_order}) {
    if (word == stored_word(kind)) return kind;
  }
  return AxisKind::other_order;
}

}  // namespace cs
