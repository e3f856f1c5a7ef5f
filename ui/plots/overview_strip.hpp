// The whole session in one strip, with a frame around the part in view. Dragging moves the frame, or draws a
// new one.
#pragma once

#include "core/timeline_feed.hpp"

#include <QWidget>

namespace cs::ui {

class OverviewStrip final : public QWidget {
  Q_OBJECT

 public:
  OverviewStrip(TimeWindow& window, const query::Outline& outline, const TimelineFeed& feed);

 protected:
  void paintEvent(QPaintEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override;
  void mouseReleaseEvent(QMouseEvent* event) override;
  void wheelEvent(QWheelEvent* event) override;

 private:
  struct Drag {
    int start_x = 0;
    std::optional<Nanos> grip_ns;  // from the start of the frame, if that is what was taken hold of
    bool moved = false;
  };

  [[nodiscard]] QRect area() const;
  [[nodiscard]] double x_of(Nanos time_ns) const;
  [[nodiscard]] Nanos time_at(double x) const;
  [[nodiscard]] QRect frame_of(TimeRange range) const;
  [[nodiscard]] QPolygonF shape() const;

  TimeWindow& window_;
  const query::Outline& outline_;
  const TimelineFeed& feed_;
  std::optional<Drag> drag_;
  std::optional<TimeRange> drawing_;
};

}  // namespace cs::ui
