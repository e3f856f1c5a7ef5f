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
  bool has_session = true;         // if not, the failure came before the session had its name
  int left_running = 0;            // descendants that outlived the command, and so the recording

  // These are only for a recording on another machine.
  std::string link_problem;  // why there is no connection at the moment; the recording goes on
  Nanos behind_ns = 0;       // how much of the far side's session has yet to arrive
};

class Recording {
 public:
  Recording() = default;
  // Stops, and waits for the session to be complete.
  virtual ~Recording() = default;
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;

  [[nodiscard]] virtual const Options& options() const = 0;
  [[nodiscard]] const std::filesystem::path& path() const { return options().output; }
  // What the user should know from the start, such as the functions that cannot be timed.
  [[nodiscard]] virtual const std::vector<std::string>& notices() const = 0;
  [[nodiscard]] virtual Status status() const = 0;

  // Returns when the recording has newly failed, found a deadlock, lost or regained its connection or ended,
  // when `fd` can be read, or after `most_ns`. One thread may wait at a time.
  virtual void wait(int fd, Nanos most_ns) const = 0;

  // Ends the recording. A launched command gets SIGTERM, and SIGKILL 2 s later.
  virtual void stop() = 0;
  // During a pause the program runs on, at the probe's idle cost, and the session gets a gap. Each call
  // takes effect, in order, however soon the next follows.
  virtual void set_paused(bool paused) = 0;
  virtual void send_to_command(int signal) = 0;
  // For a signal that our terminal has sent, and that has reached our own process group by itself.
  virtual void pass_on_from_keyboard(int signal) = 0;
  // Stops waiting for another machine, and ends with a failure that says where the rest of the session is.
  virtual void give_up() {}

  // `list` is as for -e. Throws Error if it is not valid.
  virtual void add_counters(const std::string& list) = 0;
  virtual void remove_counter(const std::string& name) = 0;
};

// A recording on this machine. It takes no notice of `Options::host`.
class LocalRecording final : public Recording {
 public:
  // Once this returns, the session can be opened. If it throws LaunchError or Error, no file has changed.
  explicit LocalRecording(Options options);
  ~LocalRecording() override;

  [[nodiscard]] const Options& options() const override;
  [[nodiscard]] const std::vector<std::string>& notices() const override;
  [[nodiscard]] Status status() const override;
  void wait(int fd, Nanos most_ns) const override;
  void stop() override;
  void set_paused(bool paused) override;
  void send_to_command(int signal) override;
  void pass_on_from_keyboard(int signal) override;
  void add_counters(const std::string& list) override;
  void remove_counter(const std::string& name) override;

 private:
  class Run;
  std::unique_ptr<Run> run_;
};

}  // namespace cs::record
