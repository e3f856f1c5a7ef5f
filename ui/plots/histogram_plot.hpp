// The chosen name's distribution on log axes, on which one call in a billion still has a bar.
#pragma once

#include "core/session_view.hpp"
#include "plots/plot.hpp"

namespace cs::ui {

class HistogramPlot final : public Plot {
  Q_OBJECT

 public:
  struct Bar {
    double low = 0;  // in the units of the axis
    double high = 0;
    std::int64_t count = 0;
  };

  explicit HistogramPlot(SessionView& view);

  void use_clock_cycles(bool on);
  [[nodiscard]] const std::vector<Bar>& bars() const { return bars_; }

 protected:
  void paintEvent(QPaintEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override;
  void leaveEvent(QEvent* event) override;

 private:
  void refresh();
  void make_log_bars(const Histogram& histogram);
  void make_linear_bars(const Histogram& histogram);
  void fit_axes(bool logarithmic);
  void paint_bars(QPainter& painter) const;
  void paint_percentiles(QPainter& painter) const;
  [[nodiscard]] QRect rect_of(const Bar& bar) const;
  [[nodiscard]] double x_of(double value) const;
  [[nodiscard]] QString format(double value) const;

  SessionView& view_;
  QCPAxisRect* axes_;
  bool wants_cycles_ = false;
  double scale_ = 1;  // from the distribution's unit to the axis's
  std::string unit_;
  std::vector<Bar> bars_;
  std::optional<double> place_of_zero_;  // a log axis has none of its own
  std::optional<QPoint> pointer_;
};

}  // namespace cs::ui
