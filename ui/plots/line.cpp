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
  dots_->setPen(Qt::NoPen);
}

Line::~Line() {
  QCustomPlot* plot = curve_->parentPlot();
  plot->removeGraph(curve_);
  plot->removeGraph(dots_);
}

void Line::add(Nanos time_ns, double value) {
  // A level stretch needs only its ends.
  if (in_this_stretch_ > 1 && points_.back().value == value && points_.end()[-2].value == value)
    points_.removeLast();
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
  // A smooth circle takes far longer to draw than a square.
  const bool are_few = lone_points_.size() <= 200;
  dots_->setAntialiasedScatters(are_few);
  dots_->setScatterStyle(QCPScatterStyle(are_few ? QCPScatterStyle::ssCircle : QCPScatterStyle::ssSquare,
                                         QPen(Qt::NoPen), QBrush(colour), are_few ? 5 : 3));
  dots_->data()->set(std::exchange(lone_points_, {}), true);
}

}  // namespace cs::ui
