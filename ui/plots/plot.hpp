// What the plots share: the house style on QCustomPlot, ticks in our units, and drawing by hand.
#pragma once

#include <qcustomplot.h>

#include <functional>

namespace cs::ui {

class Plot : public QCustomPlot {
 public:
  explicit Plot(const QString& name);

  // The room that a plot needs comes from its layout, not from its axes.
  [[nodiscard]] QSize minimumSizeHint() const override { return {200, 60}; }
  [[nodiscard]] QSize sizeHint() const override { return minimumSizeHint(); }

  // Draws on a layer with each frame, for as long as the plot lasts.
  void paint_on(const QString& layer, std::function<void(QPainter&)> paint);

  // Makes axes with fixed margins, no frame, and ticks only where `set_ticks` gives them.
  QCPAxisRect* make_axes(QMargins margins);

 protected:
  void draw_layers(QPaintDevice& device);
  void paintEvent(QPaintEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override;
  void leaveEvent(QEvent* event) override;

  std::optional<QPoint> pointer_;
};

using Ticks = std::vector<std::pair<double, QString>>;

// Gives the axis its labels, and grid lines if its grid is on.
void set_ticks(QCPAxis& axis, const Ticks& ticks);

// Rounds up to 1, 2 or 5 times a power of ten.
double nice_at_least(double value);
std::vector<double> linear_ticks(QCPRange range, int most);
std::vector<double> log_ticks(QCPRange range, int most);

// A dashed line across the axes, at a value of one of them.
// Its label keeps out of `labelled`, and is added to it.
void paint_budget(QPainter& painter, const QCPAxisRect& axes, QCPAxis::AxisType side, double value,
                  const QString& label, QRegion& labelled);

// Puts two items on each line, so that a hint with many fits a low plot.
QStringList in_pairs(const QStringList& items);

// A box of text beside the pointer. Its first line is a heading. Returns the box.
QRect paint_hint(QPainter& painter, QPoint pointer, const QRect& within, const QStringList& lines,
                 const QString& action = {});

}  // namespace cs::ui
