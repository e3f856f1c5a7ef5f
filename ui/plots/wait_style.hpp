// How a wait looks in the call lanes, and what is said of it there.
#pragma once

#include "model/waits.hpp"
#include "query/outline.hpp"

#include <QPainter>

namespace cs::ui {

// "mutex g_cache" or "idle: poll"
QString name_of_wait(const Wait& wait);
// A bar with the wait's kind and object, and as much more as fits. An idle wait is only a faint line.
void paint_wait(QPainter& painter, const QRectF& area, const Wait& wait);
// An upright arrow, whose head is at `to_y`.
void paint_holder_arrow(QPainter& painter, double x, double from_y, double to_y);
QStringList describe_wait(const query::Outline& outline, const Wait& wait);

}  // namespace cs::ui
