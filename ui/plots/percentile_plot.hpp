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
  struct Curve {
    QString label;
    Histogram histogram;
    std::optional<double> worst;  // empty if it is not among the histogram's values
    QPen pen;

    // Empty if the histogram has too few values to tell this percentile.
    [[nodiscard]] std::optional<double> value_at(double nines) const;
  };

  void choose_curves();
  void refresh();
  void paint_overlays(QPainter& painter) const;

  QCPAxisRect* axes_;
  std::vector<Curve> curves_;  // each is drawn by the graph with its index
  Shapes shapes_;
};

}  // namespace cs::ui
