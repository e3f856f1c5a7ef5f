#include "plots/event_lane.hpp"

#include "core/text.hpp"
#include "model/units.hpp"
#include "widgets/theme.hpp"

namespace cs::ui {

void EventLane::paint_data(QPainter& painter) const {
  for (const query::EventPoint& point : view().timeline().events.points) {
    painter.fillRect(qRound(x_of(point.time_ns)) - 1, axes().top() + 3, 2, axes().height() - 6,
                     colours().nth(index_of(point.rarest_type)));
  }
}

std::optional<Lane::Hint> EventLane::hint_at(QPoint pointer) const {
  const std::vector<query::EventPoint>& points = view().timeline().events.points;
  const auto distance = [&](const query::EventPoint& point) {
    return std::abs(x_of(point.time_ns) - pointer.x());
  };
  const auto nearest = std::min_element(
      points.begin(), points.end(), [&](const auto& a, const auto& b) { return distance(a) < distance(b); });
  const std::vector<Name>& names = *view().outline().names;
  if (nearest == points.end() || distance(*nearest) > 5 || index_of(nearest->rarest_type) >= names.size())
    return std::nullopt;

  const Name& type = names[index_of(nearest->rarest_type)];
  Hint hint{{shown(format_time(nearest->time_ns, std::min(ns_per_pixel(), millisecond)) + "   " + type.text)},
            "click to see this type's costs",
            [&view = view(), subject = Subject{Subject::Kind::event_type, index_of(type.id), type.text}] {
              view.choose(subject);
            }};
  if (!nearest->text.empty()) hint.lines.append(shown(nearest->text));
  if (nearest->count > 1)
    hint.lines.append(shown("and " + format_count_of(nearest->count - 1, "more event")));
  return hint;
}

}  // namespace cs::ui
