#pragma once

#include "record/arena/counted_calls.hpp"
#include "record/arena/event_sorter.hpp"
#include "record/arena/open_courses.hpp"
#include "record/arena/open_tags.hpp"
#include "record/arena/probe_names.hpp"
#include "record/arena/unnested_calls.hpp"
#include "record/source.hpp"

namespace cs::record {

class RingTags;

inline constexpr const char* clock_leaps_detail =
    "times that lay in the future; each was taken to be when it was read";

// What the rings of one arena share.
struct RingContext {
  SharedArena& arena;
  const Timebase& timebase;
  store::SessionBuilder& builder;
  EventSorter& events;
  CountedCalls& counted;
  ProbeNames names{arena.memory(), builder};
  UnnestedCalls unnested{builder};
  OpenCourses courses{builder, unnested};
  OpenTags tags{builder.tags()};
  // Has every other ring read the tags of spans that it has not come to yet.
  std::function<void(const RingTags& asker)> look_ahead = [](const RingTags& /*asker*/) {};
  Ticks previous_drain = timebase.ticks_now();
  bool reads_to_the_end = false;  // even if the sorter is full
};

inline void count_unknown_record(store::SessionBuilder& builder) {
  builder.add_loss(
      "unknown-records", 1,
      "records from a newer probe, which this release cannot read; upgrade cyclescope to get them");
}

}  // namespace cs::record
