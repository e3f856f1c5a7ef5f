// Each thread's turns, nested calls and waits as bars, with its scheduler state beneath and its events as
// triangles.
#pragma once

#include "plots/lane.hpp"
#include "plots/thread_rows.hpp"

namespace cs::ui {

class ThreadLanes final : public Lane {
 public:
  ThreadLanes(Plot& plot, const TimelineContext& context) : Lane(plot, context, 0) {}

  [[nodiscard]] Height height() const override;
  [[nodiscard]] std::optional<Sight> sight_of_moment() const override;
  void paint_data(QPainter& painter) const override;
  void paint_heading(QPainter& painter, std::optional<Nanos> cursor_ns) const override;
  [[nodiscard]] std::optional<Hint> hint_at(QPoint pointer) const override;
  [[nodiscard]] std::optional<Hint> margin_hint_at(QPoint pointer) const override;
  bool scroll(int steps) override;

  // In the plot's own coordinates.
  [[nodiscard]] std::vector<ThreadRows> rows() const;

 private:
  [[nodiscard]] int height_with(int spare_height) const;
  void paint_bar(QPainter& painter, const query::CallBar& bar, int top, int height,
                 bool is_stretch = false) const;
  void paint_span_arrows(QPainter& painter, std::span<const ThreadRows> all) const;
  void paint_arrows(QPainter& painter, std::span<const ThreadRows> all) const;
  [[nodiscard]] QRect link_to_earlier() const;
  [[nodiscard]] QRect link_to_later() const;
  [[nodiscard]] std::optional<Hint> hint_for_wait(const query::ThreadLane& lane, int x, bool idle) const;
  void paint_events(QPainter& painter, const query::ThreadLane& lane, int top) const;
  void paint_states(QPainter& painter, const query::ThreadLane& lane, int top) const;
  [[nodiscard]] std::optional<Hint> hint_for(const std::vector<query::CallBar>& row, int x,
                                             bool of_stretches = false) const;
  [[nodiscard]] std::optional<Hint> hint_for_state(const query::ThreadLane& lane, int x) const;
  [[nodiscard]] TimeRange column(const query::ThreadLane& lane, std::size_t index) const;
};

}  // namespace cs::ui
