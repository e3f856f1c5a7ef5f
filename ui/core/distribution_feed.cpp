#include "core/distribution_feed.hpp"

namespace cs::ui {

DistributionFeed::DistributionFeed(SessionReaders& readers, const TimeWindow& window,
                                   const SubjectChoice& subjects)
    : readers_(readers), window_(window), subjects_(subjects) {
  connect(&subjects, &SubjectChoice::changed, this, &DistributionFeed::follow_subject);
}

void DistributionFeed::follow_subject() {
  picked_.reset();
  tail_ = {};
  if (subjects_.subject()) return refresh(Worker::Earlier::cancel);
  readers_.figures.cancel(Topic::distribution);
  distribution_ = {};
  Q_EMIT changed();
}

void DistributionFeed::pick_durations(std::optional<query::Bins> bins) {
  if (std::exchange(picked_, bins) != bins) refresh(Worker::Earlier::cancel);
}

void DistributionFeed::refresh(Worker::Earlier earlier) {
  const std::optional<query::Subject>& subject = subjects_.subject();
  if (!subject) return;
  readers_.figures.ask(
      Topic::distribution, earlier,
      [subject = *subject, range = window_.figures(), picked = picked_](SessionReader& reader) {
        return query::read_distribution(reader.session, subject, range, picked);
      },
      [this](query::Distribution distribution) {
        distribution_ = std::move(distribution);
        Q_EMIT changed();
      });
  refresh_tail(*subject, earlier);
}

void DistributionFeed::refresh_tail(const query::Subject& subject, Worker::Earlier earlier) {
  // Explaining the tail decodes many calls, so a live session does it less often than its other figures.
  constexpr int live_tail_ms = 6000;
  if (earlier == Worker::Earlier::let_finish && window_.live() && tail_.examined > 0 &&
      since_tail_.elapsed() < live_tail_ms)
    return;
  since_tail_.start();
  readers_.figures.ask(
      Topic::tail, earlier,
      [subject, range = window_.figures()](SessionReader& reader) {
        constexpr std::int64_t most_calls = 5'000'000;
        return subject.kind == query::Subject::Kind::scope
                   ? query::Explainer(reader.session)
                         .tail(subject.name_id(), query::widen(reader.session, range), most_calls)
                   : query::Tail();
      },
      [this](const query::Tail& tail) {
        tail_ = tail;
        Q_EMIT tail_changed();
      });
}

}  // namespace cs::ui
