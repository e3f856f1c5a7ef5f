// The subject's histogram, its worst calls and the causes of its tail, over the range of the figures.
#pragma once

#include "core/live_pace.hpp"
#include "core/subject_choice.hpp"
#include "core/tag_choice.hpp"
#include "query/distribution.hpp"

namespace cs::ui {

class DistributionFeed : public QObject {
  Q_OBJECT
 public:
  DistributionFeed(SessionReaders& readers, const TimeWindow& window, const query::Outline& outline,
                   const SubjectChoice& subjects, const TagChoice& tags);

  [[nodiscard]] const query::Distribution& distribution() const { return distribution_; }
  [[nodiscard]] const query::Tail& tail() const { return tail_; }

  // Lists calls with these durations in place of the worst ones, or the worst again if `bins` is empty.
  void pick_durations(std::optional<query::Bins> bins);
  void refresh(Worker::Earlier earlier);

 Q_SIGNALS:
  void changed();
  void tail_changed();

 private:
  void start_afresh();
  void refresh_tail(const query::Subject& subject, TimeRange range);

  SessionReaders& readers_;
  const TimeWindow& window_;
  const query::Outline& outline_;
  const SubjectChoice& subjects_;
  const TagChoice& tags_;

  std::optional<query::Bins> picked_;
  query::Distribution distribution_;
  query::Tail tail_;
  QElapsedTimer since_tail_;  // not valid while the tail is of another question
  LivePace pace_;
};

}  // namespace cs::ui
