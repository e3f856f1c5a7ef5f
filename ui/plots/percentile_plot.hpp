// A distribution's percentiles, with as much room for each nine as for the one before.
#pragma once

#include "plots/plot.hpp"
#include "plots/shapes.hpp"

namespace cs::ui {

class PercentilePlot final : public Plot {
  Q_OBJECT
 public:
  PercentilePlot();
  void show_shapes(Shapes shapes);

 protected:
  void paintEvent(QPaintEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;

 private:
  void refresh();
  void paint_overlays(QPainter& painter) const;

  QCPAxisRect* axes_;
  std::array<QCPGraph*, 2> curves_{};  // the main one, and the one from before
  Shapes shapes_;
};

}  // namespace cs::ui
