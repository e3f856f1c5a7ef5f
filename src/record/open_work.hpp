// What a thread is in the middle of, as its probe tells it.
#pragma once

#include "store/call_track.hpp"

namespace cs::record {

struct OpenStretch {
  store::Ticks span_start = 0;
  NameId span_name{};
  Nanos start_ns = 0;
  std::optional<Nanos> typical_ns;  // how long all the stretches of such a span usually take together
};

struct OpenWork {
  const store::CallTrack* calls = nullptr;   // null if the thread marks none
  std::span<const OpenStretch> stretches{};  // the latest last
};

}  // namespace cs::record
