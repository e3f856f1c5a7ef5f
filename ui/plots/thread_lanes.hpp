// Each thread's nested calls as bars, with its scheduler state beneath and its events as triangles.
#pragma once

#include "plots/lane.hpp"

namespace cs::ui {

class ThreadLanes final : public Lane {
 public:
  ThreadLanes(Plot& plot, const TimelineContext& context) : Lane(plot, context, 0) {}

  [[nodiscard]] Height height() const override;
  [[nodiscard]] std::optional<int> y_of_moment() const override;
  void paint_data(QPainter& painter) const override;
  void paint_heading(QPainter& painter, std::optional<Nanos> cursor_ns) const override;
  [[nodiscard]] std::optional<Hint> hint_at(QPoint pointer) const override;

 private:
  void paint_bar(QPainter& painter, const query::CallBar& bar, int top) const;
  void paint_events(QPainter& painter, const query::ThreadLane& lane, int top) const;
  void paint_states(QPainter& painter, const query::ThreadLane& lane, int top) const;
  [[nodiscard]] std::optional<Hint> hint_for(const std::vector<query::CallBar>& row, int x) const;
  [[nodiscard]] std::optional<Hint> hint_for_state(const query::ThreadLane& lane, int x) const;
  [[nodiscard]] TimeRange column(const query::ThreadLane& lane, std::size_t index) const;
};

}  // namespace cs::ui
