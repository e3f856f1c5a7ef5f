// Finds out what a session's times stand for, and words them for people.
#pragma once

#include "base/units.hpp"
#include "model/axis_kind.hpp"
#include "store/schema.hpp"
#include "store/session.hpp"

#include <fmt/format.h>

namespace cs::query {

struct Axis {
  AxisKind kind = AxisKind::time;

  static Axis of(store::Session& session) {
    return {axis_stored_as(plain_text(session.info(store::info_key::axis)))};
  }

  [[nodiscard]] bool is_time() const { return kind == AxisKind::time; }
  [[nodiscard]] Nanos spacing_ns() const { return cs::spacing_ns(kind); }

  [[nodiscard]] std::string title() const {
    switch (kind) {
      case AxisKind::time: return "time";
      case AxisKind::dispatch_order: return "dispatch order";
      case AxisKind::report_order: return "report order";
      case AxisKind::other_order: break;
    }
    return "order";
  }

  // A time as "1:29.765", or a place in an order as "#12".
  [[nodiscard]] std::string format(Nanos time_ns, Nanos resolution_ns) const {
    return is_time() ? format_time(time_ns, resolution_ns) : fmt::format("#{}", time_ns / spacing_ns());
  }
};

}  // namespace cs::query
