// A counter's rate, or a gauge's value, with the range of each column's samples behind it.
#pragma once

#include "plots/lane.hpp"
#include "plots/line.hpp"

namespace cs::ui {

class CounterLane final : public Lane {
 public:
  CounterLane(Plot& plot, const TimelineContext& context, CounterId counter)
      : Lane(plot, context, 20), id_(counter) {}

  [[nodiscard]] std::optional<query::Subject> subject() const override {
    return query::Subject::of(counter());
  }
  [[nodiscard]] Height height() const override { return gives_way() ? Height{24, 0} : Height(); }
  void refresh() override;
  void paint_data(QPainter& painter) const override;
  void paint_limits(QPainter& painter) const override;
  void paint_heading(QPainter& painter, std::optional<Nanos> cursor_ns) const override;

  [[nodiscard]] std::optional<Hint> hint_at(QPoint pointer) const override;

 private:
  [[nodiscard]] const Counter& counter() const { return outline().counter(id_); }
  [[nodiscard]] const query::Curve<query::ValuePoint>& curve() const;
  [[nodiscard]] const query::ValuePoint* point_at(Nanos time_ns) const;
  // Whether it shrinks to its heading, to make room for the opened call's thread.
  [[nodiscard]] bool gives_way() const;
  void fit_axis();

  CounterId id_;
  Line line_{axes()};
};

}  // namespace cs::ui
