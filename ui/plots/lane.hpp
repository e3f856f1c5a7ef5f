// One band of the timeline. All lanes share its time axis.
#pragma once

#include "plots/plot.hpp"
#include "plots/timeline_context.hpp"

namespace cs::ui {

inline constexpr int lane_left = 66;
inline constexpr int lane_right = 2;

class Lane {
 public:
  // What the pointer is on, and what a click there does.
  struct Hint {
    QStringList lines;
    QString action{};
    std::function<void()> click{};
  };

  struct Height {
    int least = 34;
    double share = 1;  // of the room that there is; 0 to keep the least
    int most = QWIDGETSIZE_MAX;
  };

  // What has to be scrolled into view, and how far down the view should reach if there is room.
  struct Sight {
    int y = 0;
    int last_y = 0;
  };

  Lane(Plot& plot, const TimelineContext& context, int heading_height);
  virtual ~Lane();
  Lane(const Lane&) = delete;
  Lane& operator=(const Lane&) = delete;

  [[nodiscard]] QCPAxisRect& axes() const { return *axes_; }
  // The lane's area with its heading, and without the labels at its left.
  [[nodiscard]] QRect panel() const;
  // The part of that above the data. It is empty if the heading lies on the data, or beside it.
  [[nodiscard]] QRect heading_row() const;

  [[nodiscard]] virtual Height height() const { return {}; }
  // The subject that a right click on the lane chooses.
  [[nodiscard]] virtual std::optional<query::Subject> subject() const { return std::nullopt; }

  // Where the lane draws the opened call, if it draws it.
  [[nodiscard]] virtual std::optional<Sight> sight_of_moment() const { return std::nullopt; }
  // Takes in the feed's latest curves.
  virtual void refresh() {}
  // Paints what lies below the curves.
  virtual void paint_data(QPainter& /*painter*/) const {}
  // These two paint what lies on top of the curves.
  virtual void paint_limits(QPainter& /*painter*/) const {}
  virtual void paint_heading(QPainter& painter, std::optional<Nanos> cursor_ns) const = 0;
  [[nodiscard]] virtual std::optional<Hint> hint_at(QPoint /*pointer*/) const { return std::nullopt; }
  // The same among the labels at its left, where only the click counts.
  [[nodiscard]] virtual std::optional<Hint> margin_hint_at(QPoint /*pointer*/) const { return std::nullopt; }
  // For a lane that shows a part of its rows: moves down them, or up. Returns false if it is at that end.
  virtual bool scroll(int /*steps*/) { return false; }

 protected:
  [[nodiscard]] const TimelineContext& context() const { return context_; }
  [[nodiscard]] TimeWindow& window() const { return context_.window; }
  [[nodiscard]] const query::Outline& outline() const { return context_.outline(); }
  [[nodiscard]] const query::TimelineCurves& curves() const { return context_.feed.curves(); }
  [[nodiscard]] const query::CallLanes& call_lanes() const { return context_.feed.call_lanes(); }
  [[nodiscard]] QCPAxis& y_axis() const { return *y_axis_; }
  [[nodiscard]] double x_of(Nanos time_ns) const { return x_axis_->coordToPixel(to_seconds(time_ns)); }
  [[nodiscard]] Nanos ns_per_pixel() const {
    return std::max<Nanos>(window().visible().length() / std::max(axes_->width(), 1), 1);
  }
  [[nodiscard]] int room_for_ticks() const { return std::max(axes_->height() / 24, 1); }

  // Writes the title at the left, and the figures at the right.
  void write_heading(QPainter& painter, const QString& title,
                     std::vector<std::pair<QString, QColor>> figures) const;
  // A dashed line across the lane for each of the subject's budgets.
  void paint_budgets(QPainter& painter, const query::Subject& subject) const;
  // The rectangle for a range of time, cut off just outside the lane.
  [[nodiscard]] QRectF band(TimeRange range, double top, double height) const;
  // Writes a title in the margin, for a lane that is too thin for a heading.
  void write_side_label(QPainter& painter, const QString& text) const;

 private:
  const TimelineContext& context_;
  QCPAxisRect* axes_;
  // Looking these up for each point would cost more than placing it.
  QCPAxis* x_axis_ = axes_->axis(QCPAxis::atBottom);
  QCPAxis* y_axis_ = axes_->axis(QCPAxis::atLeft);
};

}  // namespace cs::ui
