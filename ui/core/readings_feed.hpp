// Each counter's reading: over the last second while following live, and otherwise over the range of the
// figures.
#pragma once

#include "core/session_readers.hpp"
#include "core/time_window.hpp"
#include "query/outline.hpp"
#include "query/readings.hpp"

namespace cs::ui {

class ReadingsFeed : public QObject {
  Q_OBJECT
 public:
  ReadingsFeed(SessionReaders& readers, const TimeWindow& window, const query::Outline& outline)
      : readers_(readers), window_(window), outline_(outline) {}

  // Null until the counter has been read.
  [[nodiscard]] const query::ValuePoint* of(CounterId counter) const;
  void refresh(Worker::Earlier earlier);

 Q_SIGNALS:
  void changed();

 private:
  SessionReaders& readers_;
  const TimeWindow& window_;
  const query::Outline& outline_;
  query::Readings readings_;
};

}  // namespace cs::ui
