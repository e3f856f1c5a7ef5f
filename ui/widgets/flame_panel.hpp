// The dashboard's flame graph, which takes the place of the timeline's lanes.
#pragma once

#include "core/flame_feed.hpp"
#include "widgets/flame_view.hpp"

namespace cs::ui {

class FlamePanel : public FlameView {
  Q_OBJECT
 public:
  FlamePanel(FlameFeed& feed, ProfileChoice& choice, const TimeWindow& window, const query::Outline& outline);

 protected:
  void showEvent(QShowEvent* event) override;
  void hideEvent(QHideEvent* event) override;

 private:
  void take(const FlameData& answer, bool is_update);
  [[nodiscard]] QString summary_of(const FlameData& answer) const;

  FlameFeed& feed_;
  ProfileChoice& choice_;
  const TimeWindow& window_;
  const query::Outline& outline_;
};

}  // namespace cs::ui
