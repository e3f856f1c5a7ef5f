// One band of the timeline. All lanes share its time axis.
#pragma once

#include "core/session_view.hpp"
#include "plots/plot.hpp"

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
  };

  Lane(Plot& plot, SessionView& view, int heading_height);
  virtual ~Lane();
  Lane(const Lane&) = delete;
  Lane& operator=(const Lane&) = delete;

  [[nodiscard]] QCPAxisRect& axes() const { return *axes_; }
  // With its heading, and without the labels at its left.
  [[nodiscard]] QRect panel() const;

  [[nodiscard]] virtual Height height() const { return {}; }
  // What a right click on it is about.
  [[nodiscard]] virtual std::optional<Subject> subject() const { return std::nullopt; }

  // Where it draws the call that has been opened, if it does.
  [[nodiscard]] virtual std::optional<int> y_of_moment() const { return std::nullopt; }
  // Takes in the view's latest data.
  virtual void refresh() {}
  // Below the curves.
  virtual void paint_data(QPainter& /*painter*/) const {}
  // On top of them.
  virtual void paint_heading(QPainter& painter, std::optional<Nanos> cursor_ns) const = 0;
  [[nodiscard]] virtual std::optional<Hint> hint_at(QPoint /*pointer*/) const { return std::nullopt; }

 protected:
  [[nodiscard]] SessionView& view() const { return view_; }
  [[nodiscard]] QCPAxis& y_axis() const { return *axes_->axis(QCPAxis::atLeft); }
  [[nodiscard]] double x_of(Nanos time_ns) const {
    return axes_->axis(QCPAxis::atBottom)->coordToPixel(to_seconds(time_ns));
  }
  [[nodiscard]] Nanos ns_per_pixel() const {
    return std::max<Nanos>(view_.window().visible().length() / std::max(axes_->width(), 1), 1);
  }
  [[nodiscard]] int room_for_ticks() const { return std::max(axes_->height() / 24, 1); }

  // The title at the left, and the figures at the right.
  void write_heading(QPainter& painter, const QString& title,
                     std::vector<std::pair<QString, QColor>> figures) const;
  // A dashed line across the lane for each of the subject's budgets.
  void paint_budgets(QPainter& painter, const Subject& subject) const;
  // Kept near the lane, however far off the range is.
  [[nodiscard]] QRectF band(TimeRange range, double top, double height) const;
  // In the margin, for a lane that is too thin for a heading.
  void write_side_label(QPainter& painter, const QString& text) const;

 private:
  SessionView& view_;
  QCPAxisRect* axes_;
};

}  // namespace cs::ui
