#include "query/routes.hpp"

#include "query/claimed_time.hpp"
#include "query/waits.hpp"

namespace cs::query {
namespace {

bool starts_earlier(const Stretch& a, const Stretch& b) { return a.during.from < b.during.from; }

bool is_for_another_thread(const Wait& wait) {
  const WaitKind kind = wait.awaited.kind;
  return kind == WaitKind::condition || kind == WaitKind::semaphore || kind == WaitKind::join ||
         kind == WaitKind::futex;
}

// A thread may enter a span that it is in already. They are in order of start, and stay so.
std::vector<Stretch> without_reentries(const std::vector<Stretch>& stretches) {
  std::vector<Stretch> all;
  std::map<ThreadId, std::size_t> latest;
  for (const Stretch& stretch : stretches) {
    if (stretch.during.empty()) continue;
    const auto [place, is_first] = latest.try_emplace(stretch.thread, all.size());
    if (!is_first && stretch.during.from < all[place->second].during.to) {
      Nanos& to_ns = all[place->second].during.to;
      to_ns = std::max(to_ns, stretch.during.to);
    } else {
      place->second = all.size();
      all.push_back(stretch);
    }
  }
  return all;
}

}  // namespace

// The parts in which its thread ran, or was seen to wait for something other than a thread.
std::vector<TimeRange> Routes::work_in(const Stretch& stretch) {
  const auto ignore = [](TimeRange /*part*/) {};
  if (!stacks_) stacks_.emplace(session_);
  ClaimedTime seen;
  ClaimedTime time;
  for (const Wait& wait : stacks_->waits(stretch.during, stretch.thread))
    (is_for_another_thread(wait) ? time : seen).claim(wait.during, ignore);
  const auto note = [&](const store::Schedule::Entry& state, Nanos until_ns) {
    if (state.kind == store::Schedule::Kind::blocked)
      seen.claim({state.time_ns, until_ns}, [&](TimeRange unseen) { time.claim(unseen, ignore); });
  };
  session_.for_each_schedule(stretch.during, stretch.thread, [&](const store::Schedule& schedule) {
    store::Schedule::Entry state = schedule.state;
    for (const store::Schedule::Entry& entry : schedule.entries) {
      if (entry.is_fault()) continue;
      if (entry.time_ns > stretch.during.from && state.time_ns < stretch.during.to)
        note(state, entry.time_ns);
      state = entry;
    }
  });
  std::vector<TimeRange> work;
  time.claim(stretch.during, [&](TimeRange part) { work.push_back(part); });
  return work;
}

// Where threads worked at once, the time goes to the one that finished last, since the span had to wait for
// it. It did not wait for one that was still at work as another ended it. A thread that may be waiting for
// another yields to any that works, and else to the one that entered last, as work that it handed out would
// have.
std::vector<Stretch> Routes::way_through(const Call& call, std::vector<Stretch> entered) {
  const auto overlaps = [](const Stretch& a, const Stretch& b) { return b.during.from < a.during.to; };
  if (std::ranges::adjacent_find(entered, overlaps) == entered.end()) return entered;
  const auto put_latest_first = [&](Nanos TimeRange::*edge) {
    std::ranges::stable_sort(entered, std::greater(), [&](const Stretch& stretch) {
      const bool outlasts = stretch.during.to == call.end_ns() && stretch.thread != call.thread;
      return std::pair(!outlasts, stretch.during.*edge);
    });
  };
  std::vector<Stretch> parts;
  ClaimedTime time;
  const auto offer = [&](ThreadId thread, TimeRange during) {
    time.claim(during, [&](TimeRange part) { parts.push_back({thread, part}); });
  };
  put_latest_first(&TimeRange::to);
  for (const Stretch& stretch : entered) {
    for (const TimeRange work : work_in(stretch)) offer(stretch.thread, work);
  }
  put_latest_first(&TimeRange::from);
  for (const Stretch& stretch : entered) offer(stretch.thread, stretch.during);
  std::ranges::sort(parts, starts_earlier);
  std::vector<Stretch> way;
  for (const Stretch& part : parts) {
    if (!way.empty() && way.back().thread == part.thread && way.back().during.to == part.during.from) {
      way.back().during.to = part.during.to;
    } else {
      way.push_back(part);
    }
  }
  return way;
}

Route Routes::of(const Call& call) {
  const Course* course = reader_.of(call);
  Route route{.first_thread = course != nullptr ? course->first_thread : std::nullopt};
  if (course != nullptr && course->is_lost) {
    route.why_unknown = fmt::format(
        "it had more than {} stretches, a full ring may have lost some, or they cannot be told from those of "
        "a span that began in the same tick",
        Course::max_stretches);
  } else if (course != nullptr && !course->stretches.empty()) {
    route.entered = without_reentries(course->stretches);
    route.stretches = way_through(call, route.entered);
    Nanos queued_ns = call.duration_ns;
    for (const Stretch& stretch : route.stretches) queued_ns -= stretch.during.length();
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

std::optional<QueueWait> main_queue_wait(const Route& route, TimeRange call) {
  const auto is_most = [&](TimeRange gap) { return 2 * gap.length() > route.queued_ns.value_or(0); };
  QueueWait wait{call};
  for (const Stretch& stretch : route.stretches) {
    if (const TimeRange gap{wait.during.from, stretch.during.from}; is_most(gap))
      return QueueWait{gap, wait.previous, stretch.thread};
    wait = {{stretch.during.to, call.to}, stretch.thread};
  }
  return is_most(wait.during) ? std::optional(wait) : std::nullopt;
}

std::string queue_words(const Session& session, const Route& route, TimeRange call) {
  const QueueWait wait = main_queue_wait(route, call).value_or(QueueWait());
  if (wait.next)
    return fmt::format(", until {} took it up{}", thread_words(session.thread(*wait.next)),
                       wait.previous == wait.next ? " again" : "");
  return wait.previous ? fmt::format(", after {} had left it", thread_words(session.thread(*wait.previous)))
                       : "";
}

}  // namespace cs::query
