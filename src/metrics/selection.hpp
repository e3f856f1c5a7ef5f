// Which names of a session get series, and which stretch of it counts as recent.
#pragma once

#include "store/session.hpp"

namespace cs::metrics {

inline constexpr std::size_t default_max_names = 256;
inline constexpr std::size_t max_kinds_of_loss = 64;
// Every line of a histogram repeats its name.
inline constexpr std::size_t max_name_bytes = 4096;

// The first of each kind that the session met. So a name that has series keeps them as the session grows.
struct Selection {
  Selection(store::Session& session, std::size_t max_names);

  std::vector<NameId> timed;  // scopes and pools
  std::vector<CounterId> counters;
  std::int64_t scopes_left_out = 0;
  std::int64_t pools_left_out = 0;
  std::int64_t counters_left_out = 0;
};

// The session's last minute, widened to whole summaries. In a live session it ends where they do, so that
// no call has to be decoded.
TimeRange recent_range(const store::Session& session);

}  // namespace cs::metrics
