// The p50, p99 and worst of the chosen scope or event type. Zoomed in, each call is a dot.
#pragma once

#include "plots/lane.hpp"
#include "plots/line.hpp"

namespace cs::ui {

class DurationLane final : public Lane {
 public:
  DurationLane(Plot& plot, const TimelineContext& context);

  [[nodiscard]] Height height() const override {
    return {call_lanes().lanes.empty() ? 76 : 70, context().lanes.shows_heat_map() ? 5 : 2.6};
  }
  void refresh() override;
  void paint_data(QPainter& painter) const override;
  void paint_limits(QPainter& painter) const override;
  void paint_heading(QPainter& painter, std::optional<Nanos> cursor_ns) const override;
  [[nodiscard]] std::optional<Hint> hint_at(QPoint pointer) const override;

 private:
  // The slowest call within a few pixels of `x`, so that a thin spike is easy to point at.
  [[nodiscard]] const query::DurationPoint* point_near(double x) const;
  [[nodiscard]] std::string brief_of(const query::WorstCall& call) const;
  void paint_heat(QPainter& painter) const;
  void fit_axis(Nanos lowest_ns, Nanos highest_ns);

  Line p50_{axes()};
  Line p99_{axes()};
  Line worst_{axes()};
};

}  // namespace cs::ui
