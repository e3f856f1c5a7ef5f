// A distribution on log axes, on which one call in a billion still has a bar.
#pragma once

#include "plots/plot.hpp"
#include "plots/shapes.hpp"

namespace cs::ui {

class HistogramPlot final : public Plot {
  Q_OBJECT
 public:
  struct Bar {
    double low = 0;  // in the units of the axis
    double high = 0;
    std::int64_t count = 0;
    std::int64_t before = 0;
    double before_scaled = 0;  // as it is drawn: for as many calls as after
    query::Bins bins{Histogram::max_bin, 0};
    std::vector<std::int64_t> parts{};  // how `count` divides, if the distribution is split by a tag
  };

  HistogramPlot();

  void show_shapes(Shapes shapes);
  [[nodiscard]] const std::vector<Bar>& bars() const { return bars_; }
  [[nodiscard]] QRect rect_of(const Bar& bar) const { return rect_of(bar, static_cast<double>(bar.count)); }
  [[nodiscard]] QRect rect_of(const Bar& bar, double count) const;

 Q_SIGNALS:
  // The user picked bars with a click, a drag or the arrow keys. `bins` is empty after a click beside the
  // bars.
  void bars_picked(std::optional<cs::query::Bins> bins);

 protected:
  void paintEvent(QPaintEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;

  void mouseReleaseEvent(QMouseEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;

 private:
  void refresh();
  void make_log_bars(const Histogram& both);
  void make_linear_bars(const Histogram& histogram);
  void fit_axes(bool logarithmic);
  void paint_bars(QPainter& painter) const;
  void paint_parts(QPainter& painter, const Bar& bar, float opacity) const;
  void paint_percentiles(QPainter& painter) const;
  [[nodiscard]] std::optional<query::Bins> bins_between(int x, int other_x) const;
  [[nodiscard]] bool can_pick() const { return shapes_.main.is_timed() && !shapes_.before; }
  [[nodiscard]] double x_of(double value) const;
  [[nodiscard]] QString format(double value) const;

  QCPAxisRect* axes_;
  Shapes shapes_;
  std::vector<Bar> bars_;
  std::optional<double> place_of_zero_;  // where the bar for 0 stands, since a log axis has no 0

  std::optional<int> pressed_x_;
};

}  // namespace cs::ui
