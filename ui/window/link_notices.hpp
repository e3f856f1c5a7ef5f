// What a recording on another machine and a pull both have to say.
#pragma once

#include "base/time.hpp"
#include "core/machine.hpp"
#include "window/link_bar.hpp"

namespace cs::ui {

// A copy that lags less than this is up to date.
inline constexpr Nanos usual_lag_ns = 2 * second;

inline LinkBar::Notice notice_of_connecting(const Machine& machine) {
  return {.text = "Connecting to " + machine.name() + "…", .action = "Cancel"};
}

inline QString describe_lag(Nanos behind_ns) {
  return QString("the dashboard is %1 s behind.").arg(behind_ns / second);
}

// It has no text while all is well.
inline LinkBar::Notice notice_of_following(const Machine& machine, const std::string& problem,
                                           Nanos behind_ns) {
  if (!problem.empty()) {
    return {.text = "Not connected to " + machine.name() +
                    ", which goes on recording. The dashboard will connect again and catch up.",
            .is_trouble = true,
            .detail = machine.sentence_of(problem)};
  }
  if (behind_ns <= usual_lag_ns) return {};
  return {"Catching up with " + machine.name() + ": " + describe_lag(behind_ns)};
}

}  // namespace cs::ui
