// One count of perf stat's, and how each of its three layouts writes it.
#pragma once

#include "model/records.hpp"

#include <string_view>

namespace cs::importing {

struct PerfReading {
  std::optional<Nanos> time_ns;  // with -I
  std::string instance;          // a CPU, core, socket or thread
  std::string event;             // with its cgroup, if it has one
  std::string unit;              // times are in ns
  std::optional<Number> value;
  bool unsupported = false;
  double coverage = 1;
  bool averaged = false;     // over the runs of -r
  std::string unread_value;  // the value as it was written, if its number format is not one that is read
  std::int64_t line = 0;
  std::optional<double> running_ns;  // only -x and -j give it
};

// A parser gives nothing unless the line is a count in its layout.
std::optional<PerfReading> parse_perf_text(std::string_view line);
std::optional<PerfReading> parse_perf_json(std::string_view line);

class PerfCsvParser {
 public:
  // Finds the line's separator, and tries that one first on the next line.
  std::optional<PerfReading> parse(std::string_view line);
  // Whether the line only carries on the metrics of the one before.
  [[nodiscard]] bool is_metric(std::string_view line) const;

 private:
  std::string separator_;
  bool has_run_times_ = false;
};

// The share in the brackets that end a line of text, as in "(66.67%)".
std::optional<double> coverage_in_text(std::string_view line);

// What the layouts share.

// The length of the timestamp of -I at the start of the text, or 0.
std::size_t timestamp_length(std::string_view text);
// These take a decimal point or a decimal comma.
std::optional<Nanos> parse_seconds(std::string_view text);
std::optional<double> parse_percent(std::string_view text);

enum class PerfInstance : std::uint8_t {
  none,
  single,  // CPU3, or a thread's name and id
  group,   // S0-D0-C1 or N0, which the number of its CPUs follows
};
PerfInstance instance_kind(std::string_view word);
// A thread's name is up to 15 bytes of anything, separators too, and its id follows.
inline constexpr std::size_t longest_instance = 32;

// The PMU of one type of core that the event names, as in cpu_atom/cycles/. Empty for any other event.
std::string_view core_type_of(std::string_view event);

// Whether nothing but an event of perf's is likely to have this name.
bool is_familiar_event(std::string_view name);
bool is_software_event(std::string_view name);
bool could_be_event(std::string_view name);
bool is_familiar_unit(std::string_view word);

// Sets the value and the unit of a reading that already has its event. Returns false if `text` is not a
// value. A lone '.' or ',' before three digits groups them, unless it is `decimal_separator`.
bool set_value(PerfReading& reading, std::string_view text, std::string_view unit,
               std::optional<char> decimal_separator = std::nullopt);

}  // namespace cs::importing
