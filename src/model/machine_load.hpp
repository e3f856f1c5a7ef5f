// What else a machine was doing during a recording, as the session's info holds it.
#pragma once

#include "base/time.hpp"

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cs {

namespace load_key {
inline constexpr const char* steal_share = "steal_share";
inline constexpr const char* other_load = "other_load";
inline constexpr const char* steals = "steals";
// It is set if the threads' CPU clocks leave out steal, and nothing else.
inline constexpr const char* clocks_omit_steal = "clocks_omit_steal";
}  // namespace load_key

// The most that the hypervisor took from any one CPU in a stretch of time.
struct Steal {
  // The kernel counts steal in steps of this.
  static constexpr Nanos step_ns = 10 * millisecond;
  // A session keeps this many, the largest.
  static constexpr std::size_t most_kept = 32;

  TimeRange during;
  Nanos stolen_ns = 0;
};

// Each is "FROM-TO:STOLEN" in milliseconds, with spaces between them.
std::string text_of(std::span<const Steal> steals);
// Leaves out what is not of that form.
std::vector<Steal> steals_in(std::string_view text);

}  // namespace cs
