// The flame graph's tree, for the chosen time. Nothing is read while the graph is out of view.
#pragma once

#include "core/live_pace.hpp"
#include "core/profile_choice.hpp"

namespace cs::ui {

struct FlameData {
  Extent extent = Extent::range;
  std::shared_ptr<const query::FlameTree> tree = std::make_shared<query::FlameTree>();
  std::optional<Nanos> whole_ns{};  // the length of the calls that were asked about
  query::Notices notices{};
};

class FlameFeed : public QObject {
  Q_OBJECT
 public:
  FlameFeed(SessionReaders& readers, const TimeWindow& window, ProfileChoice& choice);

  // Empty while the graph is out of view.
  void watch(std::optional<query::FlameDirection> direction);
  void refresh(Worker::Earlier earlier);

 Q_SIGNALS:
  // `is_update` says that only the range or the session has changed since the last answer.
  void changed(const cs::ui::FlameData& data, bool is_update);

 private:
  SessionReaders& readers_;
  const TimeWindow& window_;
  ProfileChoice& choice_;
  std::optional<query::FlameDirection> direction_;
  // What the last answer was to, without its range.
  std::optional<std::pair<query::ProfileQuestion, query::FlameDirection>> answered_;
  LivePace pace_;
};

}  // namespace cs::ui
