#include "core/readings_feed.hpp"

namespace cs::ui {

const query::ValuePoint* ReadingsFeed::of(CounterId counter) const {
  const auto found = readings_.find(counter);
  return found == readings_.end() ? nullptr : &found->second;
}

void ReadingsFeed::refresh(Worker::Earlier earlier) {
  const bool latest = window_.following();
  const TimeRange range =
      latest ? TimeRange{std::max<Nanos>(outline_.digest.progress.end_ns - second, 0), end_of_time}
             : window_.figures();
  readers_.figures.ask(
      Topic::readings, earlier,
      [range, latest](SessionReader& reader) { return query::read_counters(reader.session, range, latest); },
      [this](query::Readings readings) {
        // A count that is read less than once a second keeps its last reading in between.
        if (window_.following() && outline_.digest.interval_ns > second / 2)
          std::erase_if(readings, [&](const auto& entry) {
            return !entry.second.mean && readings_.contains(entry.first);
          });
        readings.merge(readings_);
        readings_ = std::move(readings);
        Q_EMIT changed();
      });
}

}  // namespace cs::ui
