#include "core/distribution_feed.hpp"

namespace cs::ui {

DistributionFeed::DistributionFeed(SessionReaders& readers, const TimeWindow& window,
                                   const query::Outline& outline, const SubjectChoice& subjects,
                                   const TagChoice& tags)
    : readers_(readers), window_(window), outline_(outline), subjects_(subjects), tags_(tags) {
  connect(&tags, &TagChoice::filter_changed, this, &DistributionFeed::start_afresh);
  connect(&tags, &TagChoice::split_changed, this, [this] { refresh(Worker::Earlier::cancel); });
  connect(&subjects, &SubjectChoice::changed, this, &DistributionFeed::start_afresh);
}

void DistributionFeed::start_afresh() {
  picked_.reset();
  tail_ = {};
  if (subjects_.subject()) return refresh(Worker::Earlier::cancel);
  readers_.figures.cancel(Topic::distribution);
  readers_.tail.cancel(Topic::tail);
  distribution_ = {};
  Q_EMIT changed();
}

void DistributionFeed::pick_durations(std::optional<query::Bins> bins) {
  if (std::exchange(picked_, bins) != bins) refresh(Worker::Earlier::cancel);
}

void DistributionFeed::refresh(Worker::Earlier earlier) {
  const std::optional<query::Subject>& subject = subjects_.subject();
  if (!subject) return;
  query::DistributionRequest request{*subject, window_.figures(), picked_};
  if (subject->kind == query::Subject::Kind::scope) request.tags = tags_.filter();
  if (tags_.split_key() && std::ranges::count(outline_.tag_keys_of(*subject), *tags_.split_key()) > 0)
    request.split_key = tags_.split_key();
  if ((!request.tags.empty() || request.split_key) && pace_.puts_off(earlier, window_)) return;
  pace_.note_question();
  if (earlier == Worker::Earlier::cancel) {
    readers_.tail.cancel(Topic::tail);
    since_tail_.invalidate();
  }
  readers_.figures.ask(
      Topic::distribution, earlier,
      [request](SessionReader& reader) {
        return query::read_distribution(reader.session, reader.tag_cache, request);
      },
      [this, request](query::Distribution distribution) {
        pace_.note_answer();
        distribution_ = std::move(distribution);
        // The tail's causes are of all calls, so they are not shown beside a filtered list.
        if (request.tags.empty()) refresh_tail(request.subject, request.range);
        Q_EMIT changed();
      });
}

// This comes after the rest of the figures, so that it does not take a core from them.
void DistributionFeed::refresh_tail(const query::Subject& subject, TimeRange range) {
  // Explaining the tail decodes many calls, so a live session does it less often than its other figures.
  // A young session's tail changes quickly, and has few calls to decode.
  const Nanos live_tail_ms = std::min(window_.whole().to / 4, 6 * second) / millisecond;
  if (since_tail_.isValid() && window_.live() && tail_.examined > 0 && since_tail_.elapsed() < live_tail_ms)
    return;
  since_tail_.start();
  readers_.tail.ask(
      Topic::tail, Worker::Earlier::let_finish,
      [subject, range](SessionReader& reader) {
        constexpr std::int64_t most_calls = 5'000'000;
        return subject.kind == query::Subject::Kind::scope || subject.is_of_turns()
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
