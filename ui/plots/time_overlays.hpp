// What is drawn across all the lanes: the time axis, and overlays on stretches of time.
#pragma once

#include "query/outline.hpp"

#include <QPainter>

namespace cs::ui {

// The part of a widget in which a range of time runs from left to right.
struct TimeScale {
  QRect area;
  TimeRange range;

  [[nodiscard]] double x_of(Nanos time_ns) const {
    return area.left() +
           static_cast<double>(time_ns - range.from) / static_cast<double>(range.length()) * area.width();
  }
  [[nodiscard]] Nanos time_at(double x) const {
    return range.from + std::llround((x - area.left()) / area.width() * static_cast<double>(range.length()));
  }
};

void paint_ruler(QPainter& painter, const TimeScale& scale, const query::Axis& axis);
// Paints pauses, dropped detail, the selection, the chosen moment, bookmarks, and calls that hang.
void paint_time_overlays(QPainter& painter, const TimeScale& scale, const query::Outline& outline,
                         const std::optional<TimeRange>& selection, const std::optional<TimeRange>& moment);

// "load_weights has been running for 3.2 s on worker-1 (4242)"
QString describe_hang(const query::Outline& outline, const OpenCalls& call);

}  // namespace cs::ui
