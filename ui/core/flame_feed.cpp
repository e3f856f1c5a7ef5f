#include "core/flame_feed.hpp"

namespace cs::ui {
namespace {

using ExtentQuestions = std::vector<std::pair<Extent, query::ProfileQuestion>>;

// The first of the questions that has stacks, or else the last.
FlameData read_flame(store::Session& session, const ExtentQuestions& questions,
                     query::FlameDirection direction) {
  FlameData data;
  for (const auto& [extent, question] : questions) {
    query::Profile profile = query::profile_of(session, question);
    data = {extent, std::make_shared<query::FlameTree>(profile, direction), profile.whole_ns,
            std::move(profile.notices)};
    if (!data.tree->empty()) break;
  }
  return data;
}

}  // namespace

FlameFeed::FlameFeed(SessionReaders& readers, const TimeWindow& window, ProfileChoice& choice)
    : readers_(readers), window_(window), choice_(choice) {
  connect(&choice, &ProfileChoice::changed, this, [this] { refresh(Worker::Earlier::cancel); });
}

void FlameFeed::watch(std::optional<query::FlameDirection> direction) {
  if (std::exchange(direction_, direction) != direction) refresh(Worker::Earlier::cancel);
}

void FlameFeed::refresh(Worker::Earlier earlier) {
  if (!direction_) return readers_.figures.cancel(Topic::flame);
  if (pace_.puts_off(earlier, window_)) return;
  pace_.note_question();
  ExtentQuestions questions;
  for (const Extent extent : choice_.candidates()) questions.emplace_back(extent, choice_.question(extent));
  readers_.figures.ask(
      Topic::flame, earlier,
      [questions, direction = *direction_](SessionReader& reader) {
        return read_flame(reader.session, questions, direction);
      },
      [this](const FlameData& data) {
        pace_.note_answer();
        choice_.settle(data.extent);
        std::pair asked{choice_.question(data.extent), data.tree->direction()};
        asked.first.range = {};
        asked.first.effort_ns.reset();
        Q_EMIT changed(data, std::exchange(answered_, asked) == asked);
      });
}

}  // namespace cs::ui
