// The kinds of loss that more than one part of the program has to recognise. docs/limits.md lists them all.
#pragma once

#include <cstdint>
#include <string_view>

namespace cs::losses {

inline constexpr const char* missed_samples = "missed-samples";
inline constexpr const char* folded_calls = "folded-calls";
inline constexpr const char* clock_steps = "clock-steps";
inline constexpr const char* clock_steps_detail =
    "times that the clock went backwards; it was taken to stand still until it had caught up";
inline constexpr std::string_view thinned_prefix = "thinned-";

enum class Severity : std::uint8_t {
  lost,
  late,     // a sample was missed, and the next one covers its time
  thinned,  // detail was dropped on purpose, by --max-size
};

constexpr Severity severity_of(std::string_view kind) {
  return kind == missed_samples             ? Severity::late
         : kind.starts_with(thinned_prefix) ? Severity::thinned
                                            : Severity::lost;
}

}  // namespace cs::losses
