#pragma once

#include "base/time.hpp"

#include <qcustomplot.h>

namespace cs::ui {

// A curve against time, with gaps. A point with a gap on both sides is a dot, so nothing is ever invisible.
class Line {
 public:
  explicit Line(QCPAxisRect& axes);
  ~Line();
  Line(const Line&) = delete;
  Line& operator=(const Line&) = delete;

  // Points come in order of time.
  void add(Nanos time_ns, double value);
  void add_gap();

  // Shows what has been added since the last time.
  void show(const QColor& colour, Qt::PenStyle style = Qt::SolidLine);

 private:
  QCPGraph* curve_;
  QCPGraph* dots_;
  QVector<QCPGraphData> points_;
  QVector<QCPGraphData> lone_points_;
  int in_this_stretch_ = 0;
};

}  // namespace cs::ui
