// The session format. docs/session-format.md describes it.
#pragma once

#include "model/records.hpp"
#include "store/sqlite.hpp"

#include <array>

namespace cs::store {

inline constexpr std::int64_t application_id = 0x43594353;  // "CYCS"
inline constexpr std::int64_t format_version = 2;
inline constexpr const char* session_extension = ".cyclescope";

// How many calls of each scope the view worst_calls lists.
inline constexpr std::int64_t worst_calls_per_scope = 100;

void create_schema(Database& database);
// The views as we define them, since those in a file are never trusted.
void create_temporary_views(Database& database);

// Throws Error unless this is a session of a version that we read. It changes nothing.
void check_schema(Database& database);

// Enumerations are stored as these words, in the order of their values.
inline constexpr std::array<std::string_view, 5> name_kinds{"scope", "event", "stall", "turn", "pool"};
inline constexpr std::array<std::string_view, 2> stall_kinds{"preempted", "blocked"};
inline constexpr std::array<std::string_view, 2> gap_kinds{"pause", "kernel-records"};
inline constexpr std::array<std::string_view, 3> counter_kinds{"count", "gauge", "formula"};
inline constexpr std::array<std::string_view, 5> counter_origins{"process", "hardware", "machine", "formula",
                                                                 "value"};

// Keys of the info table that the code reads back.
namespace info_key {
inline constexpr const char* command = "command";
inline constexpr const char* directory = "directory";
inline constexpr const char* target = "target";
inline constexpr const char* counters = "counters";
inline constexpr const char* start_time = "start_time";
inline constexpr const char* exit_status = "exit_status";
inline constexpr const char* signal = "signal";
inline constexpr const char* ended_by = "ended_by";
inline constexpr const char* clock = "clock";
inline constexpr const char* clock_hz = "clock_hz";
inline constexpr const char* interval_ns = "interval_ns";
inline constexpr const char* notes = "notes";
inline constexpr const char* imported_from = "imported_from";
inline constexpr const char* axis = "axis";  // set only if the axis is an order, and not time
// Up to this time, the probe took page faults for more memory, because the recorder had fallen behind.
inline constexpr const char* probe_faults_until_ns = "probe_faults_until_ns";
// How much of an excerpt lies before the range that was chosen.
inline constexpr const char* excerpt_lead_in_ns = "excerpt_lead_in_ns";
inline constexpr const char* no_causes = "no_causes";  // why the kernel's records were not kept
// "late" if late calls and turns were sampled, or the rate of -F in hertz. It is not set if nothing was
// watched.
inline constexpr const char* stacks = "stacks";
inline constexpr const char* no_stack_samples = "no_stack_samples";  // why running threads were not sampled
inline constexpr const char* no_waits = "no_waits";                  // why blocked threads were not looked at
inline constexpr const char* no_turns = "no_turns";
// How many waits of 5 ms or more the recorder was too busy, or too late, to look at.
inline constexpr const char* unseen_waits = "unseen_waits";
// With a module's path after it: what to do about that module's missing symbols.
inline constexpr std::string_view symbols_prefix = "symbols:";
inline constexpr const char* timed = "time";  // the patterns of --time, in the shell's quoting
inline constexpr const char* timed_functions = "timed_functions";
inline constexpr const char* clock_read_ns = "clock_read_ns";  // what one read takes, if functions were timed
inline constexpr const char* unmatched_patterns = "unmatched_patterns";
// With a number after it: functions that were not timed, and why.
inline constexpr std::string_view left_alone_prefix = "left_alone:";
}  // namespace info_key

}  // namespace cs::store
