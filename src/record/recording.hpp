// One recording, from its start to its end. It runs on threads of its own, and any thread may use it.
#pragma once

#include "record/options.hpp"
#include "record/totals.hpp"

#include <memory>

namespace cs::record {

struct Status : Totals {
  bool ended = false;
  bool stopped = false;            // it was ended by `stop`, or because the duration ran out
  std::optional<int> exit_status;  // of the command; 128 + N after signal N
  std::string failure;             // why the session is no longer being written; the command runs on
  bool follows_daemons = false;    // under `wait_all`, the command has exited, and its descendants go on
  int left_running = 0;            // descendants that outlived the command, and so the recording
};

class Recording {
 public:
  // Once this returns, the session can be opened. If it throws LaunchError or Error, no file has changed.
  explicit Recording(Options options);
  // Stops, and waits for the session to be complete.
  ~Recording();
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;

  [[nodiscard]] const Options& options() const;
  [[nodiscard]] const std::filesystem::path& path() const { return options().output; }
  // What the user should know from the start, such as the functions that cannot be timed.
  [[nodiscard]] const std::vector<std::string>& notices() const;
  [[nodiscard]] Status status() const;

  // Returns when the recording has newly failed, found a deadlock or ended, when `fd` can be read, or after
  // `most_ns`. One thread may wait at a time.
  void wait(int fd, Nanos most_ns) const;

  // Ends the recording. A launched command gets SIGTERM, and SIGKILL 2 s later.
  void stop();
  // During a pause the program runs on, at the probe's idle cost, and the session gets a gap.
  void set_paused(bool paused);
  void send_to_command(int signal);

  // `list` is as for -e. Throws Error if it is not valid.
  void add_counters(const std::string& list);
  void remove_counter(const std::string& name);

 private:
  class Run;
  std::unique_ptr<Run> run_;
};

}  // namespace cs::record
