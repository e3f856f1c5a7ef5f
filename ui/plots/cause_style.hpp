// How the causes look, wherever they are drawn. Each has a pattern as well as a colour.
#pragma once

#include "query/causes.hpp"

#include <QPainter>

namespace cs::ui {

void fill_with_cause(QPainter& painter, const QRectF& area, query::Cause cause, float opacity = 1);
// A call's time queued, on CPU, in faults, preempted and blocked, side by side.
void paint_breakdown(QPainter& painter, const QRectF& area, const query::Explanation& call);
// Draws one entry of a legend: a swatch and its words. Returns the width that it took.
int paint_key(QPainter& painter, QPoint left_middle, query::Cause cause, const QString& words);

}  // namespace cs::ui
