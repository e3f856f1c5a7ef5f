#include "query/routes.hpp"

#include "query/waits.hpp"

namespace cs::query {

// Where threads worked at once, the time goes to the one that finished last, since the span had to wait for
// it.
Route Routes::of(const Call& call) {
  const Course* course = reader_.of(call);
  Route route{.first_thread = course != nullptr ? course->first_thread : std::nullopt};
  if (course != nullptr && course->is_lost) {
    route.why_unknown = fmt::format("it had more than {} stretches, or a full ring may have lost some",
                                    Course::max_stretches);
  } else if (course != nullptr && !course->stretches.empty()) {
    std::vector<Stretch> all = course->stretches;
    std::ranges::stable_sort(all, std::greater(), [](const Stretch& stretch) { return stretch.during.to; });
    Nanos queued_ns = call.duration_ns;
    for (Nanos until_ns = end_of_time; Stretch stretch : all) {
      stretch.during.to = std::min(stretch.during.to, until_ns);
      if (stretch.during.empty()) continue;
      until_ns = stretch.during.from;
      queued_ns -= route.stretches.emplace_back(stretch).during.length();
    }
    std::ranges::reverse(route.stretches);
    route.queued_ns = queued_ns;
  } else if (call.moved) {
    route.why_unknown = "it ended on another thread than it began on";
    if (course != nullptr)
      route.why_unknown +=
          ", and has no stretches; to get its cause, call span.enter() where a thread works for it";
  } else {
    route.stretches.push_back({call.thread, {call.start_ns, call.end_ns()}});
  }
  return route;
}

std::map<ThreadId, TimeRange> extents_by_thread(std::span<const Stretch> stretches) {
  std::map<ThreadId, TimeRange> extents;
  for (const Stretch& stretch : stretches)
    extents.try_emplace(stretch.thread, stretch.during).first->second.to = stretch.during.to;
  return extents;
}

std::string queue_words(const Session& session, const Route& route, TimeRange call) {
  const auto is_most = [&](Nanos gap_ns) { return 2 * gap_ns > route.queued_ns.value_or(0); };
  const Stretch* previous = nullptr;
  for (const Stretch& stretch : route.stretches) {
    if (is_most(stretch.during.from - (previous != nullptr ? previous->during.to : call.from)))
      return fmt::format(", until {} took it up{}", thread_words(session.thread(stretch.thread)),
                         previous != nullptr && previous->thread == stretch.thread ? " again" : "");
    previous = &stretch;
  }
  if (previous == nullptr || !is_most(call.to - previous->during.to)) return "";
  return fmt::format(", after {} had left it", thread_words(session.thread(previous->thread)));
}

}  // namespace cs::query
