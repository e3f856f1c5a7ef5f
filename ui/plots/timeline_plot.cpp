#include "plots/timeline_plot.hpp"

#include "base/units.hpp"
#include "core/text.hpp"
#include "plots/counter_lane.hpp"
#include "plots/duration_lane.hpp"
#include "plots/event_lane.hpp"
#include "plots/instance_lane.hpp"
#include "plots/thread_lanes.hpp"
#include "style/theme.hpp"

namespace cs::ui {
namespace {

constexpr int ruler_height = 20;
constexpr int lane_spacing = 4;
constexpr int widest_slide = 6;

}  // namespace

TimelinePlot::TimelinePlot(const TimelineContext& context)
    : Plot("Timeline"), context_(context), spare_room_(new QCPLayoutElement(this)) {
  setObjectName("timeline");
  setFocusPolicy(Qt::StrongFocus);
  setBackground(Qt::NoBrush);  // Filling pixels is much of a frame's cost, so each is filled once.
  spare_room_->setMinimumSize(1, ruler_height - lane_spacing);
  plotLayout()->setRowSpacing(lane_spacing);
  paint_on("background", [this](QPainter& painter) { paint_lanes(painter); });
  paint_on("overlay", [this](QPainter& painter) {
    paint_time_overlays(painter, {rect().adjusted(lane_left, 0, -lane_right, -ruler_height), drawn_},
                        context_.outline(), context_.window.selection(), context_.spotlight.moment());
  });

  connect(&context.spotlight, &Spotlight::brief_changed, this, qOverload<>(&QWidget::update));
  connect(&context.spotlight, &Spotlight::moved_within_view, this, &TimelinePlot::refresh);
  connect(&context.outline_feed, &OutlineFeed::changed, this, &TimelinePlot::arrange_lanes);
  connect(&context.subjects, &SubjectChoice::changed, this, &TimelinePlot::arrange_lanes);
  connect(&context.lanes, &LaneChoice::changed, this, &TimelinePlot::arrange_lanes);
  connect(&context.lanes, &LaneChoice::heat_map_changed, this, &TimelinePlot::refresh);
  connect(&context.feed, &TimelineFeed::changed, this, [this] {
    arrange_lanes();
    refresh();
  });
  connect(&context.readings, &ReadingsFeed::changed, this, &TimelinePlot::redraw);
  connect(&context.distribution_feed, &DistributionFeed::changed, this, &TimelinePlot::redraw);
  connect(&Theme::instance(), &Theme::changed, this, &TimelinePlot::refresh);
  connect(&context.window, &TimeWindow::changed, this, &TimelinePlot::move_axis);
  connect(&context.window, &TimeWindow::advanced, this, &TimelinePlot::advance);
  arrange_lanes();
}

TimelinePlot::~TimelinePlot() = default;

void TimelinePlot::arrange_lanes() {
  const Plan plan{context_.subjects.timed_subject() && context_.outline().digest.axis.is_time(),
                  context_.lanes.counters(), context_.lanes.by_instance(),
                  !context_.feed.call_lanes().lanes.empty(), context_.outline().has(NameKind::event_type)};
  if (std::exchange(plan_, plan) == plan) return;
  lanes_.clear();
  if (spare_room_->layout() != nullptr) plotLayout()->take(spare_room_);
  plotLayout()->simplify();
  if (plan.durations) lanes_.push_back(std::make_unique<DurationLane>(*this, context_));
  if (plan.threads) lanes_.push_back(std::make_unique<ThreadLanes>(*this, context_));
  for (const CounterId counter : plan.counters) {
    lanes_.push_back(std::make_unique<CounterLane>(*this, context_, counter));
    if (plan.by_instance.contains(counter))
      lanes_.push_back(std::make_unique<InstanceLane>(*this, context_, counter));
  }
  if (plan.events) lanes_.push_back(std::make_unique<EventLane>(*this, context_));
  int row = 0;
  for (const std::unique_ptr<Lane>& lane : lanes_) {
    lane->axes().setSizeConstraintRect(QCPLayoutElement::scrOuterRect);
    plotLayout()->addElement(row++, 0, &lane->axes());
  }
  plotLayout()->addElement(row, 0, spare_room_);
  refresh();
}

void TimelinePlot::fit_heights() {
  int least_height = ruler_height;
  bool any_stretches = false;
  for (int row = 0; const std::unique_ptr<Lane>& lane : lanes_) {
    const Lane::Height height = lane->height();
    plotLayout()->setRowStretchFactor(row++, std::max(height.share, 0.5));
    lane->axes().setMinimumSize(1, height.least);
    lane->axes().setMaximumSize(QWIDGETSIZE_MAX, height.share > 0 ? height.most : height.least);
    least_height += height.least + lane_spacing;
    any_stretches |= height.share > 0 && height.most == QWIDGETSIZE_MAX;
  }
  spare_room_->setMaximumSize(QWIDGETSIZE_MAX, any_stretches ? ruler_height - lane_spacing : QWIDGETSIZE_MAX);
  setMinimumHeight(least_height);
  updateLayout();
}

void TimelinePlot::refresh() {
  fit_heights();
  const Revealed wanted{context_.spotlight.moment(), context_.spotlight.visited_thread()};
  for (const std::unique_ptr<Lane>& lane : lanes_) {
    lane->refresh();
    if (const std::optional<Lane::Sight> sight =
            revealed_ == wanted ? std::nullopt : lane->sight_of_moment()) {
      revealed_ = wanted;
      Q_EMIT wants_in_sight(sight->y, sight->last_y);
    }
  }
  redraw();
}

// A view that follows the live edge is drawn on the next frame anyway.
void TimelinePlot::redraw() {
  stale_ = true;
  if (!context_.window.following()) move_axis();
}

void TimelinePlot::advance() {
  if (!stale_ && context_.window.visible() == drawn_) return;
  stale_ || !can_slide() ? move_axis() : slide();
}

// Sliding the pixels works only while nothing stands still over the data, and nothing moves over the
// headings.
bool TimelinePlot::can_slide() const {
  const query::Outline& outline = context_.outline();
  const TimeRange visible = context_.window.visible();
  return visible.length() == drawn_.length() && x_of(drawn_.from) > lane_left - widest_slide &&
         visible.from > drawn_.from && !pointer_ && !context_.spotlight.moment() &&
         context_.lanes.by_instance().empty() && outline.bookmarks.empty() && outline.budgets.empty() &&
         outline.pauses.empty() && outline.thinned.empty() && outline.hanging.empty() &&
         data_area().bottom() + ruler_height + 1 == height();
}

// Between two batches there is nothing new to draw, so the pixels move along, and the edge gets empty lanes.
void TimelinePlot::slide() {
  const QRect area = data_area();
  const int pixels = qRound(area.left() - x_of(drawn_.from));
  if (pixels == 0) return;
  const Nanos by_ns = pixels * drawn_.length() / area.width();
  drawn_ = {drawn_.from + by_ns, drawn_.to + by_ns};
  for (const std::unique_ptr<Lane>& lane : lanes_) {
    lane->axes().axis(QCPAxis::atBottom)->setRange(to_seconds(drawn_.from), to_seconds(drawn_.to));
    scroll(-pixels, 0, lane->axes().rect());
  }
  slid_ = true;
  update(0, area.bottom() + 1, width(), ruler_height);
}

void TimelinePlot::move_axis() {
  stale_ = false;
  drawn_ = context_.window.visible();
  const QCPRange range(to_seconds(drawn_.from), to_seconds(drawn_.to));
  for (const std::unique_ptr<Lane>& lane : lanes_) lane->axes().axis(QCPAxis::atBottom)->setRange(range);
  update();
}

QRect TimelinePlot::data_area() const {
  const int bottom =
      whole_ || parentWidget() == nullptr ? height() : std::min(height(), parentWidget()->height() - y());
  return {lane_left, 0, width() - lane_left - lane_right, bottom - ruler_height};
}

QPixmap TimelinePlot::picture() {
  const QScopedValueRollback guard(whole_, true);
  return grab();
}

std::optional<Nanos> TimelinePlot::time_at_pointer() const {
  return pointer_ && pointer_->x() >= lane_left ? std::optional(time_at(pointer_->x())) : std::nullopt;
}

std::optional<query::Subject> TimelinePlot::subject_at(QPoint position) const {
  for (const std::unique_ptr<Lane>& lane : lanes_) {
    if (lane->panel().contains(position)) return lane->subject();
  }
  return std::nullopt;
}

void TimelinePlot::paint_lanes(QPainter& painter) const {
  QRegion around(rect());
  for (const std::unique_ptr<Lane>& lane : lanes_) around -= lane->panel();
  for (const QRect& part : around) painter.fillRect(part, colours().window);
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

void TimelinePlot::paintEvent(QPaintEvent* event) {
  const QRect area = data_area();
  const QRect above_ruler = (event->region() & area.adjusted(-lane_left, 0, lane_right, 0)).boundingRect();
  const bool has_slid = std::exchange(slid_, false) && above_ruler.width() <= 2 * widest_slide;
  if (!has_slid) Plot::paintEvent(event);
  QPainter painter(this);
  for (const std::unique_ptr<Lane>& lane : lanes_) {
    has_slid ? painter.fillRect(lane->axes().rect(), colours().panel)
             : lane->paint_heading(painter, time_at_pointer());
  }

  paint_ruler(painter, {{area.left(), area.bottom() + 1, area.width(), ruler_height}, drawn_},
              context_.outline().digest.axis);
  if (time_at_pointer()) paint_cursor(painter, *pointer_);
}

void TimelinePlot::paint_cursor(QPainter& painter, QPoint pointer) const {
  const QRect area = data_area();
  painter.setPen(QPen(colours().muted, 0, Qt::DashLine));
  painter.drawLine(pointer.x(), area.top(), pointer.x(), area.bottom());

  painter.setFont(small_font());
  const QString time = shown(context_.outline().digest.axis.format(
      time_at(pointer.x()), std::max<Nanos>(drawn_.length() / std::max(area.width(), 1), 1)));
  QRect badge(0, area.bottom() + 2, painter.fontMetrics().horizontalAdvance(time) + 16, ruler_height - 2);
  badge.moveLeft(std::min(pointer.x() - badge.width() / 2, width() - badge.width()));
  painter.fillRect(badge, colours().selection);
  painter.setPen(colours().text);
  painter.drawText(badge, Qt::AlignCenter, time);

  if (drag_ && drag_->moved) return;
  if (const std::optional<Lane::Hint> hint = hint_at(pointer))
    paint_hint(painter, pointer, visibleRegion().boundingRect(), hint->lines, hint->action);
}

std::optional<Lane::Hint> TimelinePlot::hint_at(QPoint pointer) const {
  if (pointer.y() > data_area().bottom()) return std::nullopt;
  for (const std::unique_ptr<Lane>& lane : lanes_) {
    if (lane->panel().contains(pointer)) return lane->hint_at(pointer);
    if (lane->axes().outerRect().contains(pointer)) return lane->margin_hint_at(pointer);
  }
  return std::nullopt;
}

void TimelinePlot::resizeEvent(QResizeEvent* event) {
  Plot::resizeEvent(event);
  context_.feed.set_plot_width(data_area().width());
  refresh();
}

// Over the labels, the wheel scrolls lanes that do not fit. Once the end of a lane is in sight, it scrolls
// within that lane.
bool TimelinePlot::scroll_lane(const QWheelEvent& event) {
  constexpr int turn_per_step = 40;
  const int turn = -event.angleDelta().y();
  for (const std::unique_ptr<Lane>& lane : lanes_) {
    const QRect area = lane->axes().outerRect();
    const bool sees_end = turn > 0 ? area.bottom() <= data_area().bottom() : area.top() >= -y();
    if (turn == 0 || !area.contains(event.position().toPoint()) || !sees_end) continue;
    const int steps = (wheel_turn_ += turn) / turn_per_step;
    wheel_turn_ %= turn_per_step;
    return steps == 0 || lane->scroll(steps);
  }
  return false;
}

void TimelinePlot::wheelEvent(QWheelEvent* event) {
  if (event->position().x() < lane_left) {
    // QCustomPlot passes on no mouse event that it ignores.
    if (!scroll_lane(*event) && parentWidget() != nullptr) QCoreApplication::sendEvent(parentWidget(), event);
    return event->accept();
  }
  constexpr double notch = 120;
  const QPoint turn =
      event->modifiers().testFlag(Qt::ShiftModifier) ? event->angleDelta().transposed() : event->angleDelta();
  TimeWindow& window = context_.window;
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
  Plot::mouseMoveEvent(event);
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
    context_.window.select(TimeRange{std::min(time_ns, drag_->held_ns), std::max(time_ns, drag_->held_ns)});
  } else {
    context_.window.pan(drag_->held_ns - time_ns);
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
  context_.spotlight.clear();
  context_.window.show_all();
}

}  // namespace cs::ui
