#include "plots/timeline_plot.hpp"

#include "core/text.hpp"
#include "model/units.hpp"
#include "plots/counter_lane.hpp"
#include "plots/duration_lane.hpp"
#include "plots/event_lane.hpp"
#include "widgets/theme.hpp"

namespace cs::ui {
namespace {

constexpr int ruler_height = 20;
constexpr int lane_spacing = 4;

// Round in seconds, minutes and hours.
Nanos tick_step(Nanos at_least_ns) {
  if (at_least_ns <= 10 * second)
    return std::llround(nice_at_least(static_cast<double>(std::max<Nanos>(at_least_ns, 1))));
  for (const Nanos seconds : {15, 30, 60, 120, 300, 600, 900, 1800}) {
    if (seconds * second >= at_least_ns) return seconds * second;
  }
  return std::llround(nice_at_least(std::max(to_seconds(at_least_ns) / 3600, 1.0))) * 3600 * second;
}

}  // namespace

TimelinePlot::TimelinePlot(SessionView& view)
    : Plot("Timeline"), view_(view), ruler_(make_axes({lane_left, 0, lane_right, ruler_height - 1})) {
  setObjectName("timeline");
  setFocusPolicy(Qt::StrongFocus);
  ruler_->setSizeConstraintRect(QCPLayoutElement::scrOuterRect);
  ruler_->setMinimumSize(1, ruler_height);
  ruler_->setMaximumSize(QWIDGETSIZE_MAX, ruler_height);
  ruler_->axis(QCPAxis::atBottom)->setTickLabelPadding(0);
  plotLayout()->setRowSpacing(lane_spacing);
  paint_on("background", [this](QPainter& painter) { paint_lanes(painter); });
  paint_on("overlay", [this](QPainter& painter) { paint_marks(painter); });

  connect(&view, &SessionView::outline_changed, this, &TimelinePlot::arrange_lanes);
  connect(&view, &SessionView::choice_changed, this, &TimelinePlot::arrange_lanes);
  connect(&view, &SessionView::timeline_changed, this, &TimelinePlot::refresh);
  connect(&view, &SessionView::readings_changed, this, qOverload<>(&QWidget::update));
  connect(&view, &SessionView::distribution_changed, this, qOverload<>(&QWidget::update));
  connect(&Theme::instance(), &Theme::changed, this, &TimelinePlot::refresh);
  connect(&view.window(), &TimeWindow::changed, this, &TimelinePlot::move_axis);
  connect(&view.window(), &TimeWindow::advanced, this, [this] {
    if (view_.window().visible() != drawn_) move_axis();
  });
  arrange_lanes();
}

TimelinePlot::~TimelinePlot() = default;

void TimelinePlot::arrange_lanes() {
  const Plan plan{view_.timed_subject().has_value(), view_.lanes(),
                  view_.outline().has(NameKind::event_type)};
  if (std::exchange(plan_, plan) == plan) return;
  lanes_.clear();
  if (ruler_->layout() != nullptr) plotLayout()->take(ruler_);
  plotLayout()->simplify();
  if (plan.durations) lanes_.push_back(std::make_unique<DurationLane>(*this, view_));
  for (const CounterId counter : plan.counters)
    lanes_.push_back(std::make_unique<CounterLane>(*this, view_, counter));
  if (plan.events) lanes_.push_back(std::make_unique<EventLane>(*this, view_));

  int row = 0;
  int least_height = ruler_height;
  for (const std::unique_ptr<Lane>& lane : lanes_) {
    const Lane::Height height = lane->height();
    QCPAxisRect& axes = lane->axes();
    axes.setSizeConstraintRect(QCPLayoutElement::scrOuterRect);
    axes.setMinimumSize(1, height.least);
    axes.setMaximumSize(QWIDGETSIZE_MAX, height.share > 0 ? QWIDGETSIZE_MAX : height.least);
    plotLayout()->addElement(row, 0, &axes);
    plotLayout()->setRowStretchFactor(row++, std::max(height.share, 0.5));
    least_height += height.least + lane_spacing;
  }
  plotLayout()->addElement(row, 0, ruler_);
  setMinimumHeight(least_height);
  updateLayout();
  refresh();
}

void TimelinePlot::refresh() {
  setBackground(colours().window);
  for (const std::unique_ptr<Lane>& lane : lanes_) lane->refresh();
  // A view that follows the live edge is drawn on the next frame anyway.
  const TimeWindow& window = view_.window();
  if (!window.following() || window.visible() != drawn_ || drawn_.to > window.whole().to) move_axis();
}

void TimelinePlot::move_axis() {
  drawn_ = view_.window().visible();
  const QCPRange range(to_seconds(drawn_.from), to_seconds(drawn_.to));
  for (const std::unique_ptr<Lane>& lane : lanes_) lane->axes().axis(QCPAxis::atBottom)->setRange(range);
  QCPAxis& axis = *ruler_->axis(QCPAxis::atBottom);
  axis.setRange(range);
  const Nanos step_ns = tick_step(drawn_.length() / std::max(data_area().width() / 110, 2));
  Ticks ticks;
  for (Nanos time_ns = (drawn_.from + step_ns - 1) / step_ns * step_ns; time_ns <= drawn_.to;
       time_ns += step_ns) {
    const QString label = shown(format_time(time_ns, step_ns));
    if (x_of(time_ns) + 3.5 * static_cast<double>(label.size()) < width())
      ticks.emplace_back(to_seconds(time_ns), label);
  }
  set_ticks(axis, ticks);
  if (isVisible()) replot(rpQueuedReplot);
}

QRect TimelinePlot::data_area() const {
  return rect().adjusted(lane_left, 0, -lane_right, -ruler_height - lane_spacing);
}

Nanos TimelinePlot::time_at(double x) const {
  const TimeRange visible = view_.window().visible();
  return visible.from +
         std::llround((x - lane_left) / data_area().width() * static_cast<double>(visible.length()));
}

double TimelinePlot::x_of(Nanos time_ns) const {
  const TimeRange visible = view_.window().visible();
  return lane_left + static_cast<double>(time_ns - visible.from) / static_cast<double>(visible.length()) *
                         data_area().width();
}

void TimelinePlot::paint_lanes(QPainter& painter) const {
  for (const std::unique_ptr<Lane>& lane : lanes_) {
    painter.setClipRect(lane->panel());
    painter.fillRect(lane->panel(), colours().panel);
    lane->paint_data(painter);
  }
  if (!lanes_.empty()) return;
  painter.setPen(colours().muted);
  painter.setFont(font());
  painter.drawText(rect(), Qt::AlignCenter, "Tick a counter at the left to plot it");
}

void TimelinePlot::paint_marks(QPainter& painter) const {
  const QRect area = data_area();
  const auto band = [&](Nanos from_ns, Nanos to_ns) {
    const auto x = [&](Nanos time_ns) { return qRound(std::clamp(x_of(time_ns), -10.0, width() + 10.0)); };
    return QRect(x(from_ns), area.top(), std::max(x(to_ns) - x(from_ns), 1), area.height());
  };
  const auto edges = [&](const QRect& marked, const QColor& colour) {
    painter.fillRect(marked.left(), marked.top(), 1, marked.height(), colour);
    painter.fillRect(marked.right(), marked.top(), 1, marked.height(), colour);
  };
  painter.setClipRect(area);
  if (const std::optional<TimeRange>& selection = view_.window().selection()) {
    const QRect selected = band(selection->from, selection->to);
    for (const QRect& outside : (QRegion(area) - selected))
      painter.fillRect(outside, faded(colours().window, 0.6F));
    edges(selected, colours().warning);
  }
  if (const std::optional<TimeRange>& moment = view_.moment()) {
    painter.fillRect(band(moment->from, moment->to), faded(colours().accent, 0.1F));
    edges(band(moment->from, moment->to), colours().accent);
  }
}

void TimelinePlot::paintEvent(QPaintEvent* event) {
  Plot::paintEvent(event);
  QPainter painter(this);
  const bool pointing = pointer_ && pointer_->x() >= lane_left;
  for (const std::unique_ptr<Lane>& lane : lanes_)
    lane->paint_heading(painter, pointing ? std::optional(time_at(pointer_->x())) : std::nullopt);
  if (pointing) paint_cursor(painter, *pointer_);
}

void TimelinePlot::paint_cursor(QPainter& painter, QPoint pointer) const {
  const QRect area = data_area();
  painter.setPen(QPen(colours().muted, 0, Qt::DashLine));
  painter.drawLine(pointer.x(), area.top(), pointer.x(), area.bottom());

  painter.setFont(small_font());
  const QString time = shown(
      format_time(time_at(pointer.x()), std::max<Nanos>(drawn_.length() / std::max(area.width(), 1), 1)));
  QRect tag(0, area.bottom() + 3, painter.fontMetrics().horizontalAdvance(time) + 16, ruler_height - 2);
  tag.moveLeft(std::min(pointer.x() - tag.width() / 2, width() - tag.width()));
  painter.fillRect(tag, colours().selection);
  painter.setPen(colours().text);
  painter.drawText(tag, Qt::AlignCenter, time);

  if (drag_ && drag_->moved) return;
  if (const std::optional<Lane::Hint> hint = hint_at(pointer))
    paint_hint(painter, pointer, visibleRegion().boundingRect(), hint->lines, hint->action);
}

std::optional<Lane::Hint> TimelinePlot::hint_at(QPoint pointer) const {
  for (const std::unique_ptr<Lane>& lane : lanes_) {
    if (lane->panel().contains(pointer)) return lane->hint_at(pointer);
  }
  return std::nullopt;
}

void TimelinePlot::resizeEvent(QResizeEvent* event) {
  Plot::resizeEvent(event);
  view_.set_plot_width(data_area().width());
  refresh();
}

void TimelinePlot::wheelEvent(QWheelEvent* event) {
  // Over the labels, the wheel scrolls lanes that do not fit.
  if (event->position().x() < lane_left) return event->ignore();
  constexpr double notch = 120;
  const QPoint turn =
      event->modifiers().testFlag(Qt::ShiftModifier) ? event->angleDelta().transposed() : event->angleDelta();
  TimeWindow& window = view_.window();
  if (std::abs(turn.x()) > std::abs(turn.y())) {
    window.pan(std::llround(-turn.x() / notch * static_cast<double>(window.visible().length()) / 10));
  } else if (turn.y() != 0) {
    window.zoom(std::pow(0.75, turn.y() / notch), time_at(event->position().x()));
  }
  event->accept();
}

void TimelinePlot::mousePressEvent(QMouseEvent* event) {
  if (event->button() != Qt::LeftButton) return event->ignore();
  drag_ = {event->pos(), time_at(event->pos().x()),
           event->modifiers().testFlag(Qt::ShiftModifier) || event->pos().y() > data_area().bottom()};
}

void TimelinePlot::mouseMoveEvent(QMouseEvent* event) {
  pointer_ = event->pos();
  update();
  if (drag_) drag_->moved |= std::abs(event->pos().x() - drag_->start.x()) > 3;
  if (!drag_ || !drag_->moved) {
    const std::optional<Lane::Hint> hint = hint_at(event->pos());
    return setCursor(event->pos().y() > data_area().bottom() ? Qt::IBeamCursor
                     : hint && hint->click                   ? Qt::PointingHandCursor
                                                             : Qt::ArrowCursor);
  }
  setCursor(drag_->selects ? Qt::IBeamCursor : Qt::ClosedHandCursor);
  const Nanos time_ns = time_at(event->pos().x());
  if (drag_->selects) {
    view_.window().select(TimeRange{std::min(time_ns, drag_->held_ns), std::max(time_ns, drag_->held_ns)});
  } else {
    view_.window().pan(drag_->held_ns - time_ns);
  }
}

void TimelinePlot::mouseReleaseEvent(QMouseEvent* event) {
  const std::optional<Drag> drag = std::exchange(drag_, std::nullopt);
  unsetCursor();
  if (!drag || drag->moved) return;
  if (const std::optional<Lane::Hint> hint = hint_at(event->pos()); hint && hint->click) hint->click();
}

void TimelinePlot::mouseDoubleClickEvent(QMouseEvent* event) {
  if (event->button() != Qt::LeftButton) return;
  view_.clear_marks();
  view_.window().show_all();
}

void TimelinePlot::leaveEvent(QEvent* /*event*/) {
  pointer_.reset();
  update();
}

}  // namespace cs::ui
