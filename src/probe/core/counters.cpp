// SPDX-License-Identifier: MIT
//
// Counters around code, with no recorder.
#include "event_names.hpp"
#include "fitting.hpp"
#include "process.hpp"
#include "thread_events.hpp"

#include <algorithm>
#include <utility>

namespace perf = cyclescope::perf;

namespace {

// The counters' readings at one moment, less what they counted during pauses. Counters keep running in a
// pause, since turning them off and on would cost three times as much as reading them.
struct Moment {
  std::array<perf::Reading, perf::ThreadEvents::capacity> readings;
  std::uint32_t good;
};

}  // namespace

struct cyclescope_counters {
  perf::ThreadEvents events;
  std::array<perf::Reason, perf::ThreadEvents::capacity> reasons;
  std::size_t count;  // how many were asked for, which may be more than fit

  Moment skipped;  // what was counted during pauses
  Moment paused_at;
  bool paused;
  Moment origin;
  Moment latest;
  std::uint32_t starved;  // a bit for each counter that had no turn on the PMU in the latest result
  bool unpaired;

  Moment* starts;
  std::size_t depth;
  std::size_t room;
};

namespace {

void subtract(Moment& from, const Moment& what, std::uint32_t size) {
  for (std::uint32_t i = 0; i < size; ++i) {
    from.readings[i].value -= what.readings[i].value;
    from.readings[i].enabled_ns -= what.readings[i].enabled_ns;
    from.readings[i].running_ns -= what.readings[i].running_ns;
  }
  from.good &= what.good;
}

void take(cyclescope_counters& counters, Moment& moment) {
  if (counters.paused) {
    moment = counters.paused_at;
    return;
  }
  const cyclescope::probe::KeepErrno keep_errno;
  moment.good = counters.events.read(moment.readings.data());
  subtract(moment, counters.skipped, counters.events.size());
}

void fill_since(cyclescope_counters& counters, const Moment* from, cyclescope_count* counts) {
  take(counters, counters.latest);
  counters.unpaired = from == nullptr;
  counters.starved = 0;
  std::fill_n(counts, counters.count, cyclescope_count{});
  for (std::uint32_t i = 0; from != nullptr && i < counters.events.size(); ++i) {
    if (((from->good & counters.latest.good) >> i & 1U) == 0) continue;
    counts[i] = perf::count_between(from->readings[i], counters.latest.readings[i]);
    if (counts[i].present == 0) counters.starved |= 1U << i;
  }
}

// The memory is touched now, so that a later start takes no page fault inside an outer region.
bool make_room(cyclescope_counters& counters, std::size_t room) {
  auto* starts = static_cast<Moment*>(std::realloc(counters.starts, room * sizeof(Moment)));
  if (starts == nullptr) return false;
  std::fill(starts + counters.room, starts + room, counters.origin);
  counters.starts = starts;
  counters.room = room;
  return true;
}

}  // namespace

cyclescope_counters* cyclescope_counters_open(const char* const* names, size_t count) {
  const cyclescope::probe::KeepErrno keep_errno;
  auto* counters = static_cast<cyclescope_counters*>(std::calloc(1, sizeof(cyclescope_counters)));
  constexpr std::size_t usual_depth = 32;
  if (counters == nullptr || !make_room(*counters, usual_depth)) {
    std::free(counters);
    return nullptr;
  }
  counters->count = count;
  for (std::size_t i = 0; i < std::min(count, perf::ThreadEvents::capacity); ++i) {
    perf::Event event;
    if (perf::parse_event(names[i] == nullptr ? "" : names[i], event, counters->reasons[i]) ==
        perf::Parsed::event) {
      perf::fit_to_machine(event);
      counters->events.add(event, counters->reasons[i]);
    } else {
      counters->events.add(perf::Usage::none);
    }
  }
  counters->skipped.good = ~0U;
  perf::touch_stack();
  // A dry run faults in the code that starts and stops a region, so that no real region counts those faults.
  std::array<cyclescope_count, perf::ThreadEvents::capacity> unused{};
  counters->count = counters->events.size();
  cyclescope_counters_pause(counters);
  cyclescope_counters_resume(counters);
  cyclescope_counters_start(counters);
  cyclescope_counters_stop(counters, unused.data());
  counters->count = count;
  counters->starved = 0;
  cyclescope_counters_reset(counters);
  return counters;
}

int cyclescope_counters_start(cyclescope_counters* counters) {
  if (counters == nullptr || (counters->depth == counters->room && !make_room(*counters, 2 * counters->room)))
    return 0;
  take(*counters, counters->starts[counters->depth++]);
  return 1;
}

int cyclescope_counters_stop(cyclescope_counters* counters, cyclescope_count* counts) {
  if (counters == nullptr) return 0;
  fill_since(*counters, counters->depth == 0 ? nullptr : &counters->starts[--counters->depth], counts);
  return counters->unpaired ? 0 : 1;
}

void cyclescope_counters_read(cyclescope_counters* counters, cyclescope_count* counts) {
  if (counters != nullptr) fill_since(*counters, &counters->origin, counts);
}

void cyclescope_counters_pause(cyclescope_counters* counters) {
  if (counters == nullptr || counters->paused) return;
  take(*counters, counters->paused_at);
  counters->paused = true;
}

void cyclescope_counters_resume(cyclescope_counters* counters) {
  if (counters == nullptr || !std::exchange(counters->paused, false)) return;
  const cyclescope::probe::KeepErrno keep_errno;
  counters->skipped.good = counters->events.read(counters->skipped.readings.data());
  subtract(counters->skipped, counters->paused_at, counters->events.size());
}

void cyclescope_counters_reset(cyclescope_counters* counters) {
  if (counters != nullptr) take(*counters, counters->origin);
}

const char* cyclescope_counters_why_missing(const cyclescope_counters* counters, size_t index) {
  if (counters == nullptr) return "there was no memory for the counters";
  if (index >= counters->count) return "there is no counter with this index";
  if (index >= counters->events.size()) return "one set holds at most 32 counters";
  if (counters->reasons[index][0] != '\0') return counters->reasons[index].data();
  if (counters->events.is_from_parent())
    return "the counters were opened before a fork, and count the parent";
  if (counters->unpaired) return "that stop had no start";
  if ((counters->starved >> index & 1U) != 0)
    return "it had no turn on the PMU, which has too few registers for all";
  if ((counters->latest.good >> index & 1U) != 0) return "";
  return counters->events.is_callers() ? "reading it failed" : "only the thread that opened it can read it";
}

void cyclescope_counters_close(cyclescope_counters* counters) {
  if (counters == nullptr) return;
  const cyclescope::probe::KeepErrno keep_errno;
  counters->events.close();
  std::free(counters->starts);
  std::free(counters);
}
