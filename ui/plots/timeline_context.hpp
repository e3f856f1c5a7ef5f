// The parts of an open session that the timeline and its lanes draw from and act on.
#pragma once

#include "core/distribution_feed.hpp"
#include "core/readings_feed.hpp"
#include "core/timeline_feed.hpp"

namespace cs::ui {

struct TimelineContext {
  TimeWindow& window;
  const OutlineFeed& outline_feed;
  SubjectChoice& subjects;
  LaneChoice& lanes;
  Spotlight& spotlight;
  TimelineFeed& feed;
  const ReadingsFeed& readings;               // for the figure in a counter's heading
  const DistributionFeed& distribution_feed;  // for the figures in the duration lane's heading

  [[nodiscard]] const query::Outline& outline() const { return outline_feed.outline(); }
};

}  // namespace cs::ui
