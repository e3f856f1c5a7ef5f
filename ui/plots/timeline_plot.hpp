// The lanes on one time axis, with one cursor across them. The wheel zooms, a drag pans, and Shift+drag
// selects.
#pragma once

#include "plots/lane.hpp"
#include "plots/time_overlays.hpp"

namespace cs::ui {

class TimelinePlot final : public Plot {
  Q_OBJECT

 public:
  explicit TimelinePlot(const TimelineContext& context);
  ~TimelinePlot() override;

  [[nodiscard]] const std::vector<std::unique_ptr<Lane>>& lanes() const { return lanes_; }
  [[nodiscard]] Nanos time_at(double x) const { return scale().time_at(x); }
  [[nodiscard]] double x_of(Nanos time_ns) const { return scale().x_of(time_ns); }
  [[nodiscard]] std::optional<Nanos> time_at_pointer() const;
  [[nodiscard]] std::optional<query::Subject> subject_at(QPoint position) const;
  // The picture has every lane, even those that are scrolled out of view.
  QPixmap picture();

 Q_SIGNALS:
  // The call or the thread that the user has gone to is drawn at `y`, and its holders reach down to `last_y`.
  void wants_in_sight(int y, int last_y);

 protected:
  void paintEvent(QPaintEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;
  void moveEvent(QMoveEvent* /*event*/) override { update(); }
  void wheelEvent(QWheelEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override;
  void mouseReleaseEvent(QMouseEvent* event) override;
  void mouseDoubleClickEvent(QMouseEvent* event) override;

 private:
  // Which lanes there are.
  struct Plan {
    bool durations = false;
    std::set<CounterId> counters;
    std::set<CounterId> by_instance;
    bool threads = false;
    bool events = false;
    bool operator==(const Plan&) const = default;
  };
  struct Drag {
    QPoint start;
    Nanos held_ns = 0;
    bool selects = false;
    bool moved = false;
  };

  using Revealed = std::pair<std::optional<TimeRange>, std::optional<ThreadId>>;

  bool scroll_lane(const QWheelEvent& event);
  void arrange_lanes();
  void fit_heights();
  void refresh();
  void redraw();
  void advance();
  void set_axes(TimeRange range);
  // What a frame that only slides the lanes leaves as it is.
  [[nodiscard]] QRegion standing() const;
  void move_axis();
  void paint_lanes(QPainter& painter) const;
  void draw_on_canvas(bool with_headings);
  void paint_from_canvas(QPainter& painter) const;
  // The time at the pointer, and the hint. Returns where they are.
  QRegion paint_notes(QPainter& painter, QPoint pointer) const;
  // The lanes' area ends at the time axis, which stays in sight when the lanes scroll.
  [[nodiscard]] QRect data_area() const;
  [[nodiscard]] TimeScale scale() const { return {data_area(), context_.window.visible()}; }
  [[nodiscard]] std::optional<Lane::Hint> hint_at(QPoint pointer) const;

  TimelineContext context_;
  QCPLayoutElement* spare_room_;
  bool whole_ = false;
  std::optional<Plan> plan_;
  std::vector<std::unique_ptr<Lane>> lanes_;
  TimeRange drawn_;
  bool stale_ = false;  // there is news that the next frame has to draw
  // At the live edge there is nothing new between two batches, so the lanes are drawn once, and then slide.
  QImage canvas_;
  std::optional<TimeRange> on_canvas_;  // empty once the canvas is out of date
  QRegion notes_;
  Revealed revealed_;
  int wheel_turn_ = 0;  // what is left over of a touchpad's small turns

  std::optional<Drag> drag_;
};

}  // namespace cs::ui
