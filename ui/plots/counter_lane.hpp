// A counter's rate, or a gauge's value, with the range of each column's samples behind it.
#pragma once

#include "plots/lane.hpp"
#include "plots/line.hpp"

namespace cs::ui {

class CounterLane final : public Lane {
 public:
  CounterLane(Plot& plot, SessionView& view, CounterId counter) : Lane(plot, view, 20), id_(counter) {}

  [[nodiscard]] std::optional<Subject> subject() const override { return Subject::of(counter()); }
  void refresh() override;
  void paint_data(QPainter& painter) const override;
  void paint_heading(QPainter& painter, std::optional<Nanos> cursor_ns) const override;

  [[nodiscard]] std::optional<Hint> hint_at(QPoint pointer) const override;

 private:
  [[nodiscard]] const Counter& counter() const { return view().outline().counter(id_); }
  [[nodiscard]] const query::Track<query::ValuePoint>& track() const;
  [[nodiscard]] const query::ValuePoint* point_at(Nanos time_ns) const;
  void fit_axis();

  CounterId id_;
  Line line_{axes()};
};

}  // namespace cs::ui
