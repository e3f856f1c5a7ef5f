#include "plots/timeline_plot.hpp"

#include "base/units.hpp"
#include "core/text.hpp"
#include "plots/counter_lane.hpp"
#include "plots/duration_lane.hpp"
#include "plots/event_lane.hpp"
#include "plots/instance_lane.hpp"
#include "plots/thread_lanes.hpp"
#include "style/lettering.hpp"
#include "style/theme.hpp"

namespace cs::ui {
namespace {

constexpr int ruler_height = 20;
constexpr int lane_spacing = 4;
constexpr int widest_slide = 16;

}  // namespace

TimelinePlot::TimelinePlot(const TimelineContext& context)
    : Plot("Timeline"), context_(context), spare_room_(new QCPLayoutElement(this)) {
  setObjectName("timeline");
  setFocusPolicy(Qt::StrongFocus);
  setBackground(Qt::NoBrush);  // Filling pixels is much of a frame's cost, so each is filled once.
  spare_room_->setMinimumSize(1, ruler_height - lane_spacing);
  plotLayout()->setRowSpacing(lane_spacing);
  paint_on("background", [this](QPainter& painter) { paint_lanes(painter); });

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
  connect(&context.readings, &ReadingsFeed::changed, this, qOverload<>(&QWidget::update));
  connect(&context.distribution_feed, &DistributionFeed::changed, this, qOverload<>(&QWidget::update));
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
  const TimeRange visible = context_.window.visible();
  const Nanos pixel_ns = std::max<Nanos>(visible.length() / std::max(data_area().width(), 1), 1);
  const Nanos moved_ns = std::max(std::abs(visible.from - drawn_.from), std::abs(visible.to - drawn_.to));
  if (stale_ || (moved_ns > 0 && !context_.window.following())) return move_axis();
  if (2 * moved_ns < pixel_ns) return;
  if (!on_canvas_ || on_canvas_->length() != visible.length()) return move_axis();
  const Nanos pixels = (visible.from - on_canvas_->from + pixel_ns / 2) / pixel_ns;
  if (pixels < 0 || pixels > widest_slide) return move_axis();
  set_axes({on_canvas_->from + pixels * pixel_ns, on_canvas_->to + pixels * pixel_ns});
  update(QRegion(rect()) - standing());
}

QRegion TimelinePlot::standing() const { return notes_ + QRect(0, 0, lane_left, data_area().height()); }

void TimelinePlot::set_axes(TimeRange range) {
  drawn_ = range;
  for (const std::unique_ptr<Lane>& lane : lanes_)
    lane->axes().axis(QCPAxis::atBottom)->setRange(to_seconds(range.from), to_seconds(range.to));
}

void TimelinePlot::move_axis() {
  stale_ = false;
  on_canvas_.reset();
  set_axes(context_.window.visible());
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

void TimelinePlot::draw_on_canvas(bool with_headings) {
  if (canvas_.size() != size() * devicePixelRatio()) {
    canvas_ = QImage(size() * devicePixelRatio(), QImage::Format_RGB32);
    canvas_.setDevicePixelRatio(devicePixelRatio());
    on_canvas_.reset();
  }
  if (on_canvas_ && !with_headings) return;
  if (!on_canvas_) {
    draw_layers(canvas_);
    on_canvas_ = drawn_;
  }
  QPainter painter(&canvas_);
  for (const std::unique_ptr<Lane>& lane : lanes_) {
    if (lane->heading_row().isEmpty()) continue;
    painter.fillRect(lane->heading_row(), colours().panel);
    lane->paint_heading(painter, time_at_pointer());
  }
}

void TimelinePlot::paint_from_canvas(QPainter& painter) const {
  const int slid = qRound(TimeScale{data_area(), on_canvas_.value_or(drawn_)}.x_of(drawn_.from)) - lane_left;
  QRegion around(rect());
  for (const std::unique_ptr<Lane>& lane : lanes_) {
    const QRect data = lane->axes().rect();
    around -= data;
    painter.setClipRect(data);
    painter.drawImage(-slid, 0, canvas_);
    painter.fillRect(data.adjusted(data.width() - slid, 0, 0, 0), colours().panel);
  }
  painter.setClipRegion(around);
  painter.drawImage(0, 0, canvas_);
}

void TimelinePlot::paintEvent(QPaintEvent* event) {
  const bool uses_canvas = context_.window.following() && !whole_ && !lanes_.empty();
  // Text is most of a frame's cost, so the headings and the notes wait for news, or for the pointer to move.
  const bool only_slides = uses_canvas && !event->region().intersects(standing());
  uses_canvas ? draw_on_canvas(!only_slides) : draw_layers(*this);
  QPainter painter(this);
  painter.save();
  if (uses_canvas) paint_from_canvas(painter);
  paint_time_overlays(painter, {rect().adjusted(lane_left, 0, -lane_right, -ruler_height), drawn_},
                      context_.outline(), context_.window.selection(), context_.spotlight.moment());
  painter.restore();
  for (const std::unique_ptr<Lane>& lane : lanes_) {
    lane->paint_limits(painter);
    if (!uses_canvas || lane->heading_row().isEmpty()) lane->paint_heading(painter, time_at_pointer());
  }

  const QRect area = data_area();
  paint_ruler(painter, {{area.left(), area.bottom() + 1, area.width(), ruler_height}, drawn_},
              context_.outline().digest.axis);
  if (!only_slides) notes_ = {};
  if (!pointer_ || !time_at_pointer()) return;
  painter.setPen(QPen(colours().muted, 0, Qt::DashLine));
  painter.drawLine(pointer_->x(), area.top(), pointer_->x(), area.bottom());
  if (!only_slides) notes_ = paint_notes(painter, *pointer_);
}

QRegion TimelinePlot::paint_notes(QPainter& painter, QPoint pointer) const {
  const QRect area = data_area();
  painter.setFont(small_font());
  const QString time = shown(context_.outline().digest.axis.format(
      time_at(pointer.x()), std::max<Nanos>(drawn_.length() / std::max(area.width(), 1), 1)));
  QRect badge(0, area.bottom() + 2, text_width(painter.font(), time) + 16, ruler_height - 2);
  badge.moveLeft(std::min(pointer.x() - badge.width() / 2, width() - badge.width()));
  painter.fillRect(badge, colours().selection);
  painter.setPen(colours().text);
  write_text(painter, badge, Qt::AlignHCenter, time);

  const std::optional<Lane::Hint> hint = drag_ && drag_->moved ? std::nullopt : hint_at(pointer);
  if (!hint) return badge;
  return QRegion(badge) +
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
