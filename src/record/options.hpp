#pragma once

#include "model/records.hpp"

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace cs::record {

inline constexpr Nanos shortest_interval_ns = millisecond;
inline constexpr Nanos longest_interval_ns = 3600 * second;
inline constexpr int highest_sample_hz = 10'000;

// The marks for other profilers that are recorded as scopes.
struct Annotations {
  bool itt = false;
  bool nvtx = false;

  [[nodiscard]] bool any() const { return itt || nvtx; }
};

// Another machine, which ssh reaches.
struct Host {
  std::string name;                          // [USER@]HOST; empty for this machine
  std::string program = "cyclescope";        // its cyclescope
  std::vector<std::string> ssh_environment;  // NAME=VALUE, on top of ours

  explicit operator bool() const { return !name.empty(); }
};

struct Options {
  Host host;
  std::filesystem::path output;  // empty for a new name in the library
  bool replace = false;

  // With `pid` or `all_cpus`, the command only sets how long to record.
  std::vector<std::string> command;
  std::filesystem::path directory;       // the command's working directory; empty for ours
  std::vector<std::string> environment;  // NAME=VALUE, on top of ours
  int output_fd = -1;                    // if set, the command writes here, and reads nothing
  int error_fd = -1;                     // if set too, its stderr goes here
  std::optional<pid_t> pid;
  bool all_cpus = false;
  bool wait_all = false;  // to record until the command's last descendant has exited

  std::vector<std::string> counters;   // lists as for -e; none for the defaults
  std::vector<Formula> formulas;       // the counters that they name are turned on
  std::vector<std::string> budgets;    // to save with the session
  std::vector<std::string> timed;      // patterns, as for --time
  std::vector<std::string> not_timed;  // and for --no-time
  std::optional<std::int64_t> max_size_bytes;
  bool causes = true;
  bool stacks = true;            // and waits; they need `causes` too
  std::optional<int> sample_hz;  // to sample every thread all the time, and not only late calls and turns
  Annotations annotations;
  bool uses_debuginfod = false;
  bool hardware_by_thread = false;
  Nanos interval_ns = 100 * millisecond;
  std::optional<Nanos> duration_ns;

  [[nodiscard]] bool records_command() const { return !pid && !all_cpus; }
};

}  // namespace cs::record
