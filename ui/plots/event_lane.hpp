// A tick for each event, in the colour of its type.
#pragma once

#include "plots/lane.hpp"

namespace cs::ui {

class EventLane final : public Lane {
 public:
  EventLane(Plot& plot, const TimelineContext& context) : Lane(plot, context, 0) {}

  [[nodiscard]] Height height() const override { return {18, 0}; }
  void paint_data(QPainter& painter) const override;
  void paint_heading(QPainter& painter, std::optional<Nanos> /*cursor_ns*/) const override {
    write_side_label(painter, "events");
  }
  [[nodiscard]] std::optional<Hint> hint_at(QPoint pointer) const override;
};

}  // namespace cs::ui
