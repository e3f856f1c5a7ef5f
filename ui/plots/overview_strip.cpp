#include "plots/overview_strip.hpp"

#include "plots/lane.hpp"
#include "style/theme.hpp"

namespace cs::ui {

OverviewStrip::OverviewStrip(TimeWindow& window, const query::Outline& outline, const TimelineFeed& feed)
    : window_(window), outline_(outline), feed_(feed) {
  setObjectName("overview");
  setAccessibleName("The whole session");
  setFixedHeight(30);
  setCursor(Qt::PointingHandCursor);
  connect(&feed, &TimelineFeed::overview_changed, this, qOverload<>(&QWidget::update));
  connect(&window, &TimeWindow::changed, this, qOverload<>(&QWidget::update));
}

QRect OverviewStrip::area() const { return rect().adjusted(lane_left, 0, -lane_right, 0); }

double OverviewStrip::x_of(Nanos time_ns) const {
  return area().left() + area().width() * static_cast<double>(time_ns) /
                             static_cast<double>(std::max(window_.whole().to, window_.visible().to));
}

Nanos OverviewStrip::time_at(double x) const {
  return std::llround(std::clamp((x - area().left()) / area().width(), 0.0, 1.0) *
                      static_cast<double>(std::max(window_.whole().to, window_.visible().to)));
}

QRect OverviewStrip::frame_of(TimeRange range) const {
  constexpr int narrowest = 3;
  range = range.within({0, std::max(window_.whole().to, window_.visible().to)});
  const int left = std::min(qRound(x_of(range.from)), area().right() - narrowest);
  return {left, 0, std::max(qRound(x_of(range.to)) - left, narrowest), height()};
}

QPolygonF OverviewStrip::shape() const {
  QPolygonF points;
  for (const query::DurationPoint& point : feed_.overview().durations.points)
    points.append({x_of(point.worst.end_ns), std::sqrt(point.worst.duration_ns)});
  for (const auto& [counter, curve] : feed_.overview().values) {
    for (const query::ValuePoint& point : curve.points) {
      if (point.mean) points.append({x_of(point.during.to), point.max});
    }
  }
  const QRectF bounds = points.boundingRect();
  const double floor = std::min(bounds.top(), 0.0);
  const double span = std::max(bounds.bottom() - floor, 1e-9);
  for (QPointF& point : points) point.setY(height() - 3 - (point.y() - floor) / span * (height() - 7));
  return points;
}

void OverviewStrip::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(this);
  painter.setFont(small_font());
  painter.setPen(colours().muted);
  painter.drawText(QRect(0, 0, lane_left - 7, height()), Qt::AlignVCenter | Qt::AlignRight, "session");
  painter.fillRect(area(), colours().panel);
  const QRect frame = frame_of(drawing_.value_or(window_.visible()));
  painter.fillRect(frame, colours().selection);
  if (const std::optional<TimeRange>& selection = window_.selection())
    painter.fillRect(frame_of(*selection).adjusted(0, height() - 3, 0, 0), colours().warning);
  for (const std::vector<TimeRange>* ranges : {&outline_.pauses, &outline_.thinned}) {
    for (const TimeRange range : *ranges)
      painter.fillRect(frame_of(range), QBrush(faded(colours().muted, 0.35F), Qt::BDiagPattern));
  }
  for (const Bookmark& bookmark : outline_.bookmarks)
    painter.fillRect(QRectF(x_of(bookmark.time_ns) - 1, 0, 2, 10), colours().nth(0));
  painter.setPen(QPen(colours().accent, 0));
  painter.drawRect(frame.adjusted(0, 0, -1, -1));
  painter.setRenderHint(QPainter::Antialiasing);
  painter.setPen(QPen(colours().muted, 0));
  QRegion recorded(area());
  for (const TimeRange pause : outline_.pauses) recorded -= frame_of(pause);
  painter.setClipRegion(recorded);
  painter.drawPolyline(shape());
}

void OverviewStrip::mousePressEvent(QMouseEvent* event) {
  if (event->button() != Qt::LeftButton) return event->ignore();
  const TimeRange visible = window_.visible();
  const bool on_frame = frame_of(visible).adjusted(-3, 0, 3, 0).contains(event->pos()) &&
                        visible.length() < window_.whole().length() / 10 * 9;
  drag_ = {event->pos().x(),
           on_frame ? std::optional(time_at(event->pos().x()) - visible.from) : std::nullopt};
}

void OverviewStrip::mouseMoveEvent(QMouseEvent* event) {
  if (drag_) drag_->moved |= std::abs(event->pos().x() - drag_->start_x) > 3;
  if (!drag_ || !drag_->moved) return;
  const Nanos time_ns = time_at(event->pos().x());
  if (drag_->grip_ns) return window_.pan(time_ns - *drag_->grip_ns - window_.visible().from);
  drawing_ = {std::min(time_ns, time_at(drag_->start_x)), std::max(time_ns, time_at(drag_->start_x))};
  update();
}

void OverviewStrip::mouseReleaseEvent(QMouseEvent* event) {
  const std::optional<Drag> drag = std::exchange(drag_, std::nullopt);
  if (const std::optional<TimeRange> drawn = std::exchange(drawing_, std::nullopt)) {
    window_.show(*drawn);
  } else if (drag && !drag->moved) {
    const Nanos length_ns = window_.visible().length();
    const Nanos from_ns = time_at(event->pos().x()) - length_ns / 2;
    window_.show({from_ns, from_ns + length_ns});
  }
}

void OverviewStrip::wheelEvent(QWheelEvent* event) {
  if (event->angleDelta().y() != 0) window_.zoom(std::pow(0.75, event->angleDelta().y() / 120.0));
}

}  // namespace cs::ui
