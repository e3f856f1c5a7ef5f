#include "plots/instance_lane.hpp"

#include "core/text.hpp"
#include "style/lettering.hpp"
#include "style/theme.hpp"

namespace cs::ui {

const std::vector<query::InstanceCurve>& InstanceLane::rows() const {
  static const std::vector<query::InstanceCurve> none;
  const auto found = curves().instances.find(id_);
  return found == curves().instances.end() ? none : found->second;
}

double InstanceLane::highest() const {
  double highest = 0;
  for (const query::InstanceCurve& row : rows()) {
    for (const query::ValuePoint& point : row.curve.points)
      highest = std::max(highest, point.mean.value_or(0));
  }
  return highest;
}

void InstanceLane::paint_data(QPainter& painter) const {
  const QColor colour = colours().nth(outline().rank_of(id_));
  const double ceiling = highest();
  int top = axes().top();
  for (const query::InstanceCurve& row : rows()) {
    for (const query::ValuePoint& point : row.curve.points) {
      if (point.mean.value_or(0) <= 0) continue;
      const QRectF cell = band(point.during, top, row_height() - 1);
      painter.fillRect(QRect(qRound(cell.left()), top,
                             std::max(qRound(cell.right()) - qRound(cell.left()), 1), row_height() - 1),
                       faded(colour, static_cast<float>(0.08 + 0.72 * point.mean.value_or(0) / ceiling)));
    }
    top += row_height();
  }
}

void InstanceLane::paint_heading(QPainter& painter, std::optional<Nanos> /*cursor_ns*/) const {
  painter.setFont(small_font());
  painter.setPen(colours().text);
  QRect room(panel().left() + 8, axes().top(), panel().width() - 16, 14);
  for (const query::InstanceCurve& row : rows()) {
    if (row_height() > room.height()) write_text(painter, room, Qt::AlignLeft, shown(row.label));
    room.translate(0, row_height());
  }
  room.moveTop(axes().top());
  write_text(painter, room, Qt::AlignRight,
             rows().empty() ? "not split in this range"
                            : (rows().size() == query::InstanceCurve::most
                                   ? QString("the %1 busiest; ").arg(query::InstanceCurve::most)
                                   : "") +
                                  "strongest " + format_reading(outline().counter(id_), highest()));
}

std::optional<Lane::Hint> InstanceLane::hint_at(QPoint pointer) const {
  const auto place = static_cast<std::size_t>((pointer.y() - axes().top()) / row_height());
  if (place >= rows().size()) return std::nullopt;
  Hint hint{{shown(rows()[place].label)}};
  for (const query::ValuePoint& point : rows()[place].curve.points) {
    if (x_of(point.during.from) > pointer.x() || x_of(point.during.to) <= pointer.x()) continue;
    hint.lines.append(point.mean ? format_reading(outline().counter(id_), *point.mean, point.estimated)
                                 : "not counted");
    break;
  }
  return hint;
}

}  // namespace cs::ui
