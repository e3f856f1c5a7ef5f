#include "metrics/followed_path.hpp"

namespace cs::metrics {

Reading FollowedPath::read() {
  OpenedSession opened(path_);
  Reading reading = totals_.read(opened);
  opened.check_not_replaced();
  const std::lock_guard lock(mutex_);
  if (examined_.recording != opened.recording) return reading;
  for (TimedReading& timed : reading.timed) {
    if (const auto tail = examined_.tails.find(timed.name.id); tail != examined_.tails.end())
      timed.recent_tail = tail->second;
  }
  return reading;
}

void FollowedPath::examine() {
  const auto keep = [this](Examined examined) {
    const std::lock_guard lock(mutex_);
    examined_ = std::move(examined);
  };
  try {
    OpenedSession opened(path_);
    const store::Progress progress = opened.session.progress();
    if (examined_.recording != opened.recording || examined_.progress != progress)
      keep({opened.recording, progress, examine_tails(opened.session, max_names_)});
  } catch (const Error&) {
    keep({});  // Old tails must not pass for the last minute's.
    throw;
  }
}

}  // namespace cs::metrics
