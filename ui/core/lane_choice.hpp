// Which counters have a lane in the timeline, and how the lanes are drawn.
#pragma once

#include "core/subject_choice.hpp"

namespace cs::ui {

class LaneChoice : public QObject {
  Q_OBJECT
 public:
  LaneChoice(const OutlineFeed& feed, const SubjectChoice& subjects);

  [[nodiscard]] const std::set<CounterId>& counters() const { return counters_; }
  void show_counter(CounterId counter, bool on);
  // The counters that also have a row for each thread or CPU.
  [[nodiscard]] const std::set<CounterId>& by_instance() const { return by_instance_; }
  void show_instances(CounterId counter, bool on);
  [[nodiscard]] bool shows_heat_map() const { return heat_map_; }
  void show_heat_map(bool on);

 Q_SIGNALS:
  void changed();
  void heat_map_changed();

 private:
  void follow_outline();

  const query::Outline& outline_;
  std::set<CounterId> counters_;
  std::set<CounterId> by_instance_;
  std::set<CounterId> seen_;  // only a counter that is new gets a lane unasked
  bool heat_map_ = false;
};

}  // namespace cs::ui
