// Which counters have a lane in the timeline, and how the lanes are drawn.
#pragma once

#include "core/subject_choice.hpp"

namespace cs::ui {

class LaneChoice : public QObject {
  Q_OBJECT
 public:
  // The choice in terms that hold for another run of the program, whose counters have other ids.
  struct ByName {
    std::map<std::string, bool> has_lane;
    std::set<std::string> by_instance;
    bool heat_map = false;
  };

  LaneChoice(const OutlineFeed& feed, const SubjectChoice& subjects);

  [[nodiscard]] const std::set<CounterId>& counters() const { return counters_; }
  void show_counter(CounterId counter, bool on);
  // The counters that also have a row for each thread or CPU.
  [[nodiscard]] const std::set<CounterId>& by_instance() const { return by_instance_; }
  void show_instances(CounterId counter, bool on);
  [[nodiscard]] bool shows_heat_map() const { return heat_map_; }
  void show_heat_map(bool on);

  [[nodiscard]] ByName by_name() const;
  // It also applies to the counters that have yet to appear.
  void take_over(ByName earlier);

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
  ByName earlier_;
};

}  // namespace cs::ui
