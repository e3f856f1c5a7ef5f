// Which part of a session is in view, and which part the figures are for.
#pragma once

#include "base/time.hpp"

#include <QObject>

#include <chrono>
#include <optional>
#include <vector>

namespace cs::ui {

class TimeWindow : public QObject {
  Q_OBJECT

 public:
  static constexpr Nanos shortest_ns = 200;
  static constexpr Nanos usual_live_ns = 30 * second;

  [[nodiscard]] TimeRange visible() const { return visible_; }
  [[nodiscard]] TimeRange whole() const { return {0, std::max(end_ns_ + 1, shortest_ns)}; }
  [[nodiscard]] bool live() const { return live_; }
  [[nodiscard]] bool following() const { return live_ && following_; }
  // Whether the latest move was a step of a drag or of the wheel, so that more may follow at once.
  [[nodiscard]] bool gliding() const { return last_glide_ != std::chrono::steady_clock::time_point(); }
  [[nodiscard]] const std::optional<TimeRange>& selection() const { return selection_; }
  [[nodiscard]] std::optional<Nanos> statistics_start_ns() const { return statistics_start_ns_; }

  // The selection if there is one, and otherwise what is in view, or all since the statistics were reset.
  [[nodiscard]] TimeRange figures() const;
  [[nodiscard]] QString describe_figures() const;
  // What the user means by "this range": that of the figures, or what is in view while those only hold still.
  [[nodiscard]] TimeRange meant() const { return selection_ && holds_figures_ ? visible_ : figures(); }

  // As the session grows. `now_ns` is the live edge, which runs a little ahead of the data.
  void set_end(Nanos now_ns, bool live);

  void show(TimeRange range);
  void show_all();
  void follow(bool on);
  void zoom(double factor, Nanos around_ns);
  void zoom(double factor);
  void pan(Nanos by_ns);
  void select(std::optional<TimeRange> range);
  // Selects the range of the figures, so that they stay as they are while the view goes elsewhere.
  void hold_figures();
  void reset_statistics();

  [[nodiscard]] bool can_go_back() const { return !back_.empty(); }
  [[nodiscard]] bool can_go_forward() const { return !forward_.empty(); }
  void go_back() { travel(back_, forward_); }
  void go_forward() { travel(forward_, back_); }

 Q_SIGNALS:
  void advanced();  // the session grew, and the view may have moved with it
  void changed();   // the user changed the view or the selection

 private:
  struct Place {
    TimeRange visible;
    bool following = false;
  };
  enum class Move : std::uint8_t { jump, glide };

  void remember(Move move);
  void travel(std::vector<Place>& from, std::vector<Place>& to);
  void move_to(TimeRange range);
  void keep_up();

  Nanos end_ns_ = 0;
  bool live_ = false;
  bool following_ = true;
  Nanos live_length_ns_ = usual_live_ns;
  TimeRange visible_{0, second};
  std::optional<TimeRange> selection_;
  bool holds_figures_ = false;
  std::optional<Nanos> statistics_start_ns_;
  std::vector<Place> back_;
  std::vector<Place> forward_;
  std::chrono::steady_clock::time_point last_glide_;
};

}  // namespace cs::ui
