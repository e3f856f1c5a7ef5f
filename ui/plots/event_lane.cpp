#include "plots/event_lane.hpp"

#include "base/units.hpp"
#include "core/text.hpp"
#include "style/lettering.hpp"
#include "style/theme.hpp"

namespace cs::ui {

void EventLane::paint_data(QPainter& painter) const {
  for (const query::EventPoint& point : curves().events.points) {
    painter.fillRect(qRound(x_of(point.time_ns)) - 1, axes().top() + 3, 2, axes().height() - 6,
                     colours().nth(index_of(point.rarest_type)));
  }
  // Each type is named once, beside its first tick that has room.
  const std::vector<query::EventPoint>& points = curves().events.points;
  painter.setFont(small_font());
  std::set<NameId> named;
  for (auto point = points.begin(); point != points.end() && named.size() < 12; ++point) {
    if (named.contains(point->rarest_type) || x_of(point->time_ns) < axes().left()) continue;
    const QString label = shown(outline().name(point->rarest_type).text);
    const QRectF room(
        QPointF(x_of(point->time_ns) + 5, axes().top()),
        QPointF(point + 1 == points.end() ? axes().right() : x_of(point[1].time_ns) - 4, axes().bottom()));
    if (room.width() < 20 || text_width(painter.font(), label) > room.width()) continue;
    named.insert(point->rarest_type);
    painter.setPen(colours().nth(index_of(point->rarest_type)));
    write_text(painter, room, Qt::AlignLeft, label);
  }
}

std::optional<Lane::Hint> EventLane::hint_at(QPoint pointer) const {
  const std::vector<query::EventPoint>& points = curves().events.points;
  const auto distance = [&](const query::EventPoint& point) {
    return std::abs(x_of(point.time_ns) - pointer.x());
  };
  const auto nearest = std::min_element(
      points.begin(), points.end(), [&](const auto& a, const auto& b) { return distance(a) < distance(b); });
  if (nearest == points.end() || distance(*nearest) > 5) return std::nullopt;
  const Name& type = outline().name(nearest->rarest_type);
  Hint hint{
      {shown(format_time(nearest->time_ns, std::min(ns_per_pixel(), millisecond)) + "   " + type.text)},
      "click to see this type's costs",
      [&subjects = context().subjects, subject = query::Subject::of(type)] { subjects.choose(subject); }};
  if (!nearest->text.empty()) hint.lines.append(shown(nearest->text));
  if (nearest->count > 1)
    hint.lines.append(shown("and " + format_count_of(nearest->count - 1, "more event")));
  return hint;
}

}  // namespace cs::ui
