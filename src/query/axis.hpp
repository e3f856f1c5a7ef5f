// What a session's times stand for. A file with no timestamps is laid out in order, and measures no time.
#pragma once

#include "base/units.hpp"
#include "store/schema.hpp"
#include "store/session.hpp"

#include <fmt/format.h>

namespace cs::query {

struct Axis {
  std::string order;  // "dispatch order" or "report order"; empty for real time

  static Axis of(store::Session& session) { return {plain_text(session.info(store::info_key::axis))}; }

  [[nodiscard]] bool is_time() const { return order.empty(); }
  // The room that one dispatch or report has.
  [[nodiscard]] Nanos step_ns() const { return order == "report order" ? second : millisecond; }
  [[nodiscard]] std::string format(Nanos time_ns, Nanos resolution_ns) const {
    return is_time() ? format_time(time_ns, resolution_ns) : fmt::format("#{}", time_ns / step_ns());
  }
};

}  // namespace cs::query
