// The times that a session's `info` holds.
#pragma once

#include "store/session.hpp"

#include <algorithm>

namespace cs::query {

// It is 0 if the key is missing.
inline Nanos time_in_info(store::Session& session, const char* key) {
  return static_cast<Nanos>(
      std::clamp(number_in(session.info(key)).value_or(0), 0.0, static_cast<double>(end_of_time)));
}

// An excerpt keeps the times of the session that it was cut from, which are later than its own by this much.
inline Nanos excerpt_origin_ns(store::Session& session) { return time_in_info(session, "excerpt_from_ns"); }

}  // namespace cs::query
