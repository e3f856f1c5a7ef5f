// Reads Trace Event JSON one event at a time: an array, an object or bare events, finished or cut off.
#pragma once

#include "import/input.hpp"
#include "import/trace/trace_arguments.hpp"

#include <array>
#include <bitset>
#include <vector>

namespace cs::importing {

// Numbers stay as they were written, since a double cannot hold a date to the nanosecond.
class TraceEvent {
 public:
  enum class Field : std::uint8_t {
    ph,
    name,
    ts,
    dur,
    pid,
    tid,
    cat,
    id,
    scope,
    // Only our own exports have these.
    unit,
    interval,  // in the first release, which put a count at the end of its interval
    coverage,
    kind,
    inner,
    local_id,  // from within 'id2'
    args,      // whose members `arguments` gives
    none
  };

  // Empty if the event does not have it.
  [[nodiscard]] std::string_view operator[](Field field) const {
    const auto place = static_cast<std::size_t>(field);
    return present_[place] ? fields_[place] : std::string_view();
  }

  // In the order of the file. An 'args' that is an array is one argument, with the key "args".
  [[nodiscard]] TraceArguments arguments() const { return arguments_; }

 private:
  friend class TraceEventHandler;

  static constexpr std::size_t field_count = static_cast<std::size_t>(Field::none) + 1;

  std::array<std::string_view, field_count> fields_;
  std::bitset<field_count> present_;  // which is much quicker to clear for each event than `fields_`
  std::vector<TraceArgument> arguments_;
};

inline constexpr std::size_t max_trace_event_bytes = 64U << 20U;

enum class TraceEnding : std::uint8_t { whole, unclosed, within_event };

using VisitTraceEvent = std::function<void(const TraceEvent&)>;
// Gets the members that could be read before the damage, its line, and what is wrong.
using VisitTraceDamage = std::function<void(const TraceEvent&, std::int64_t, std::string_view)>;

// While a visitor runs, the input's line is the event's. After damage, reading goes on at
// the next sound event. Throws Error.
TraceEnding read_trace(Input& input, const VisitTraceEvent& visit, const VisitTraceDamage& visit_damage);

}  // namespace cs::importing
