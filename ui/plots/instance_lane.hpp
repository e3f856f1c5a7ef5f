// A counter as a heat map, with a row for each thread or CPU.
#pragma once

#include "plots/lane.hpp"

namespace cs::ui {

class InstanceLane final : public Lane {
 public:
  InstanceLane(Plot& plot, const TimelineContext& context, CounterId counter)
      : Lane(plot, context, 0), id_(counter) {}

  [[nodiscard]] Height height() const override {
    return {std::max(row_height() * static_cast<int>(rows().size()), 18), 0};
  }
  void paint_data(QPainter& painter) const override;
  void paint_heading(QPainter& painter, std::optional<Nanos> cursor_ns) const override;
  [[nodiscard]] std::optional<Hint> hint_at(QPoint pointer) const override;

 private:
  [[nodiscard]] const std::vector<query::InstanceCurve>& rows() const;
  [[nodiscard]] int row_height() const { return rows().size() <= 16 ? 15 : 5; }
  [[nodiscard]] double highest() const;

  CounterId id_;
};

}  // namespace cs::ui
