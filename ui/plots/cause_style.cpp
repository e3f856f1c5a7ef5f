#include "plots/cause_style.hpp"

#include "style/theme.hpp"

namespace cs::ui {

using query::Cause;

namespace {

std::pair<QColor, Qt::BrushStyle> look_of(Cause cause) {
  switch (cause) {
    case Cause::blocked: return {colours().alarm, Qt::BDiagPattern};
    case Cause::preempted: return {colours().warning, Qt::VerPattern};
    case Cause::page_faults: return {colours().nth(1), Qt::Dense7Pattern};
    case Cause::on_cpu: return {colours().accent, Qt::NoBrush};
    case Cause::queued: return {colours().nth(0), Qt::HorPattern};
    case Cause::unknown: break;
  }
  return {faded(colours().muted, 0.5F), Qt::NoBrush};
}

}  // namespace

void fill_with_cause(QPainter& painter, const QRectF& area, Cause cause, float opacity) {
  const auto [colour, pattern] = look_of(cause);
  painter.fillRect(area, faded(colour, opacity * colour.alphaF()));
  if (pattern != Qt::NoBrush && area.width() >= 6)
    painter.fillRect(area, QBrush(faded(colours().panel, 0.8F), pattern));
}

void paint_breakdown(QPainter& painter, const QRectF& area, const query::Explanation& call) {
  const query::Breakdown& parts = call.breakdown;
  const Nanos duration_ns = call.call.outlier.duration_ns;
  if (duration_ns == 0) return fill_with_cause(painter, area, Cause::unknown);
  const Nanos on_cpu_ns = parts.on_cpu_ns.value_or(0);
  const Nanos queued_ns = parts.span_queued_ns.value_or(0);
  const Nanos unsplit_ns = parts.blocked_ns ? 0 : duration_ns - on_cpu_ns - queued_ns;
  double left = area.left();
  for (const auto& [cause, length_ns] :
       {std::pair{Cause::queued, queued_ns},
        {call.cause == Cause::page_faults ? Cause::page_faults : Cause::on_cpu, on_cpu_ns},
        {Cause::preempted, parts.preempted_ns.value_or(0)},
        {Cause::blocked, parts.blocked_ns.value_or(0)},
        {Cause::unknown, unsplit_ns}}) {
    const double width = area.width() * static_cast<double>(length_ns) / static_cast<double>(duration_ns);
    if (length_ns > 0)
      fill_with_cause(painter, {left, area.top(), std::max(width, 1.0), area.height()}, cause);
    left += width;
  }
}

int paint_key(QPainter& painter, QPoint left_middle, Cause cause, const QString& words) {
  constexpr int side = 10;
  const int width = painter.fontMetrics().horizontalAdvance(words);
  fill_with_cause(painter, QRectF(left_middle.x(), left_middle.y() - 5, side, side), cause);
  painter.drawText(QRect(left_middle.x() + side + 4, left_middle.y() - 10, width + 2, 20), Qt::AlignVCenter,
                   words);
  return side + width + 16;
}

}  // namespace cs::ui
