// What the timeline and the overview strip draw, for the window's range and the chosen subject and lanes.
#pragma once

#include "core/lane_choice.hpp"
#include "core/spotlight.hpp"
#include "query/call_lanes.hpp"
#include "query/timeline_curves.hpp"

namespace cs::ui {

class TimelineFeed : public QObject {
  Q_OBJECT
 public:
  static constexpr int most_threads = 12;  // with call lanes at one time, besides holders

  TimelineFeed(SessionReaders& readers, const TimeWindow& window, const query::Outline& outline,
               const SubjectChoice& subjects, const LaneChoice& lanes, const Spotlight& spotlight);

  [[nodiscard]] const query::TimelineCurves& curves() const { return curves_; }
  [[nodiscard]] const query::CallLanes& call_lanes() const { return call_lanes_; }
  [[nodiscard]] const query::TimelineCurves& overview() const { return overview_; }
  // Whether the curves are for the range in view, although finer ones may follow.
  [[nodiscard]] bool is_current() const {
    return curves_.range == window_.visible() &&
           (!wants_call_lanes() || call_lanes_.range == window_.visible());
  }
  // Whether an empty curve may yet be filled.
  [[nodiscard]] bool busy() const { return readers_.busy(); }

  void set_plot_width(int pixels);
  // Moves the call lanes on to less busy threads, or back.
  void scroll_threads(int by);
  void refresh();
  void refresh_overview();

 Q_SIGNALS:
  void changed();
  void overview_changed();

 private:
  void read_curves(int effort);
  [[nodiscard]] bool wants_call_lanes() const;
  void read_call_lanes(int effort);

  SessionReaders& readers_;
  const TimeWindow& window_;
  const query::Outline& outline_;
  const SubjectChoice& subjects_;
  const LaneChoice& lanes_;
  const Spotlight& spotlight_;

  int pixels_ = 900;
  std::size_t scrolled_ = 0;
  query::TimelineCurves curves_;
  query::TimelineCurves overview_;
  query::CallLanes call_lanes_;
};

}  // namespace cs::ui
