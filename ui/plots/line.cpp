#include "plots/line.hpp"

namespace cs::ui {
namespace {

QCPGraph* add_graph(QCPAxisRect& axes) {
  QCPGraph* graph = axes.parentPlot()->addGraph(axes.axis(QCPAxis::atBottom), axes.axis(QCPAxis::atLeft));
  graph->setAdaptiveSampling(false);
  return graph;
}

}  // namespace

Line::Line(QCPAxisRect& axes) : curve_(add_graph(axes)), dots_(add_graph(axes)) {
  dots_->setLineStyle(QCPGraph::lsNone);
}

Line::~Line() {
  QCustomPlot* plot = curve_->parentPlot();
  plot->removeGraph(curve_);
  plot->removeGraph(dots_);
}

void Line::add(Nanos time_ns, double value) {
  points_.append({to_seconds(time_ns), value});
  ++in_this_stretch_;
}

void Line::add_gap() {
  if (in_this_stretch_ == 1) lone_points_.append(points_.takeLast());
  if (in_this_stretch_ > 1) points_.append({points_.back().key, qQNaN()});
  in_this_stretch_ = 0;
}

void Line::show(const QColor& colour, Qt::PenStyle style) {
  add_gap();
  curve_->setPen(QPen(colour, 0, style));  // Any pen wider than one device pixel is a hundred times slower.
  curve_->data()->set(std::exchange(points_, {}), true);
  dots_->setScatterStyle(
      QCPScatterStyle(QCPScatterStyle::ssCircle, colour, colour, lone_points_.size() > 200 ? 2 : 4));
  dots_->data()->set(std::exchange(lone_points_, {}), true);
}

}  // namespace cs::ui
