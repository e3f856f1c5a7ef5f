// The lanes on one time axis, with one cursor across them. The wheel zooms, a drag pans, and Shift+drag
// selects.
#pragma once

#include "plots/lane.hpp"

namespace cs::ui {

class TimelinePlot final : public Plot {
  Q_OBJECT

 public:
  explicit TimelinePlot(SessionView& view);
  ~TimelinePlot() override;

  [[nodiscard]] const std::vector<std::unique_ptr<Lane>>& lanes() const { return lanes_; }
  [[nodiscard]] Nanos time_at(double x) const;
  [[nodiscard]] double x_of(Nanos time_ns) const;

 protected:
  void paintEvent(QPaintEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;
  void wheelEvent(QWheelEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override;
  void mouseReleaseEvent(QMouseEvent* event) override;
  void mouseDoubleClickEvent(QMouseEvent* event) override;
  void leaveEvent(QEvent* event) override;

 private:
  // Which lanes there are.
  struct Plan {
    bool durations = false;
    std::set<CounterId> counters;
    bool events = false;
    bool operator==(const Plan&) const = default;
  };
  struct Drag {
    QPoint start;
    Nanos held_ns = 0;
    bool selects = false;
    bool moved = false;
  };

  void arrange_lanes();
  void refresh();
  void move_axis();
  void paint_lanes(QPainter& painter) const;
  void paint_marks(QPainter& painter) const;
  void paint_cursor(QPainter& painter, QPoint pointer) const;
  [[nodiscard]] QRect data_area() const;
  [[nodiscard]] std::optional<Lane::Hint> hint_at(QPoint pointer) const;

  SessionView& view_;
  QCPAxisRect* ruler_;
  std::optional<Plan> plan_;
  std::vector<std::unique_ptr<Lane>> lanes_;
  TimeRange drawn_;
  std::optional<QPoint> pointer_;
  std::optional<Drag> drag_;
};

}  // namespace cs::ui
