// Spaces out the live refreshes of an answer that decodes calls, so that it takes little of the program's
// CPU.
#pragma once

#include "core/time_window.hpp"
#include "core/worker.hpp"

#include <QElapsedTimer>

namespace cs::ui {

class LivePace {
 public:
  // Only a refresh for new data at the live edge is ever put off, since another is sure to follow it.
  [[nodiscard]] bool puts_off(Worker::Earlier earlier, const TimeWindow& window) const {
    return earlier == Worker::Earlier::let_finish && window.live() && window.figures().to == end_of_time &&
           since_asked_.isValid() && since_asked_.elapsed() < rest_ms_;
  }
  void note_question() { since_asked_.start(); }
  void note_answer() { rest_ms_ = std::min(rest_per_work * since_asked_.elapsed(), longest_rest_ms); }

 private:
  static constexpr qint64 rest_per_work = 150;
  static constexpr qint64 longest_rest_ms = 6000;

  QElapsedTimer since_asked_;
  qint64 rest_ms_ = 0;
};

}  // namespace cs::ui
