#include "plots/wait_style.hpp"

#include "base/units.hpp"
#include "core/text.hpp"
#include "style/lettering.hpp"
#include "style/theme.hpp"

namespace cs::ui {
namespace {

QString length_of_wait(const Wait& wait) {
  return QString(wait.estimated ? "~ " : "") +
         shown(format_duration(static_cast<double>(wait.blocked_ns()))) + (wait.open ? " so far" : "");
}

}  // namespace

QString name_of_wait(const Wait& wait) {
  const Awaited& awaited = wait.awaited;
  return shown((wait.idle ? "idle: " : "") + awaited.word() +
               (awaited.object.empty() ? "" : " " + awaited.object));
}

void paint_wait(QPainter& painter, const QRectF& area, const Wait& wait) {
  if (!wait.idle) {
    painter.fillRect(area, blend(colours().panel, colours().alarm, 0.35F));
  } else {
    painter.fillRect(QRectF(area.left(), area.bottom() - 1, area.width(), 1), faded(colours().muted, 0.35F));
  }
  if (area.width() < (wait.idle ? 70 : 26)) return;
  const QRectF room = area.adjusted(4, 0, wait.holder ? -28 : -2, 0);
  QString label = name_of_wait(wait);
  const Frame* frame = wait.stack->own_frame();
  for (const QString& more : {"  " + length_of_wait(wait),
                              frame == nullptr ? QString() : "  in " + shown(query::frame_words(*frame))}) {
    if (wait.idle || text_width(painter.font(), label + more) > room.width()) break;
    label += more;
  }
  painter.setPen(wait.idle ? faded(colours().muted, 0.7F) : colours().text);
  write_text(painter, room, Qt::AlignLeft, label);
}

void paint_holder_arrow(QPainter& painter, double x, double from_y, double to_y) {
  const double back = to_y > from_y ? -7 : 7;
  const QPointF tip(std::floor(x) + 0.5, to_y);
  painter.save();
  painter.setRenderHint(QPainter::Antialiasing);
  painter.setPen(QPen(colours().text, 1));
  painter.setBrush(colours().text);
  painter.drawEllipse(QPointF(tip.x(), from_y), 2, 2);
  painter.drawLine(QPointF(tip.x(), from_y), tip);
  painter.drawPolygon(QPolygonF({tip, tip + QPointF(-3.5, back), tip + QPointF(3.5, back)}));
  painter.restore();
}

QStringList describe_wait(const query::Outline& outline, const Wait& wait) {
  QStringList lines{name_of_wait(wait) + "  " + length_of_wait(wait)};
  if (const Frame* frame = wait.stack->own_frame()) lines.append("in " + shown(query::frame_words(*frame)));
  if (wait.holder)
    lines.append((wait.awaited.kind == WaitKind::join ? "joining " : "held by ") +
                 title_of(outline.thread(wait.holder->thread)));
  if (wait.queued_ns > wait.during.length() / 20)
    lines.append(shown("woken, with no CPU, for the last " +
                       format_duration(static_cast<double>(wait.queued_ns.value_or(0)))));
  return lines;
}

}  // namespace cs::ui
