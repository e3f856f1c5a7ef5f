#include "base/file_descriptor.hpp"
#include "base/units.hpp"
#include "cli/command.hpp"
#include "cli/link_news.hpp"
#include "cli/record_summary.hpp"
#include "cli/status_line.hpp"
#include "query/timed_functions.hpp"
#include "query/waits.hpp"
#include "record/child.hpp"
#include "record/pause_signals.hpp"
#include "remote/remote_recording.hpp"
#include "store/name_claim.hpp"
#include "store/schema.hpp"

#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <csignal>
#include <thread>

namespace cs::cli {
namespace {

using record::own_failure;

constexpr const char* record_examples =
    R"(The command comes last, after --. With -p or -a, it only sets how long to record.

Examples:
  cyclescope record -- ./server --batch 8
  cyclescope record -o build.cyclescope -I 10 -e task-clock,page-faults -- make
  cyclescope record --time 'Cache::*' --time libc.so.6:fsync -- ./server
  cyclescope record -p 4242 -d 60
  cyclescope record --max-size 500M -- ./server
  cyclescope record --wait-all -- redis-server --daemonize yes
  cyclescope record --host web1 -p 4242

SIGUSR1 pauses the recording, and SIGUSR2 resumes it.

The exit status is the command's, or 0 when -d ran out. cyclescope's own failures are 125,
126 (the command cannot run) and 127 (it was not found).)";

std::string describe(const record::Status& status) {
  const std::string link =
      !status.link_problem.empty() ? " · connecting again"
      : status.behind_ns > 2 * second
          ? fmt::format(" · {} behind", format_duration(static_cast<double>(status.behind_ns)))
          : "";
  return fmt::format("recording {} · {} · {} · {} lost{}", format_time(status.elapsed_ns, second),
                     format_count_of(status.calls, "call"),
                     format_bytes(static_cast<double>(status.size_bytes)),
                     format_amount(static_cast<double>(status.losses)), link);
}

class Signals {
 public:
  // A signal that the caller ignores, as nohup does SIGHUP, stays ignored. SIGINT is the exception: a shell
  // ignores it in a background job only to shield the job from the keyboard, so one from kill(1) still
  // counts.
  Signals() {
    sigemptyset(&taken_);
    for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2}) {
      struct sigaction action {};
      if (signal == SIGINT || (sigaction(signal, nullptr, &action) == 0 && action.sa_handler != SIG_IGN))
        sigaddset(&taken_, signal);
    }
    struct sigaction interrupt {};
    interrupt_ignored_ = sigaction(SIGINT, nullptr, &interrupt) == 0 && interrupt.sa_handler == SIG_IGN;
    sigset_t blocked = taken_;
    for (const int signal : {SIGPIPE, SIGXFSZ, SIGTTOU}) sigaddset(&blocked, signal);
    pthread_sigmask(SIG_BLOCK, &blocked, nullptr);
    for (const int signal : {SIGUSR1, SIGUSR2}) sigdelset(&taken_, signal);  // PauseSignals takes these.
    pending_ = FileDescriptor(signalfd(-1, &taken_, SFD_CLOEXEC));
  }

  // The descriptor is readable while a signal is waiting to be handled.
  [[nodiscard]] int fd() const { return pending_.get(); }
  [[nodiscard]] const record::PauseSignals::Descriptors& of_pauses() const { return of_pauses_; }

  void handle(record::Recording& recording) {
    // timeout(1) signals a process and then its group. Given a moment, the kernel merges the two into one.
    if (pollfd pending{fd(), POLLIN, 0}; poll(&pending, 1, 0) == 0) return;
    const bool followed_daemons = recording.status().follows_daemons;
    std::this_thread::sleep_for(std::chrono::milliseconds(50));

    const timespec no_wait{};
    siginfo_t info{};
    while (sigtimedwait(&taken_, &info, &no_wait) > 0) {
      const bool from_keyboard = info.si_code == SI_KERNEL;
      const bool interrupt = info.si_signo == SIGINT;
      if (interrupt && interrupt_ignored_ && from_keyboard) continue;
      const auto now = std::chrono::steady_clock::now();
      const bool insistent = interrupt && now - std::exchange(last_interrupt_, now) < std::chrono::seconds(2);
      received_ = true;
      if (!recording.options().records_command() || insistent || info.si_signo == SIGTERM ||
          (interrupt && interrupt_ignored_)) {
        if (std::exchange(has_stopped_, true) && interrupt) recording.give_up();
        recording.stop();
      } else if (from_keyboard && info.si_signo != SIGHUP) {
        // One Ctrl-C ends the command or its daemons, and never both.
        if (followed_daemons || recording.options().host) recording.pass_on_from_keyboard(info.si_signo);
      } else {
        recording.send_to_command(info.si_signo);
      }
    }
  }

  // For the time before there is a recording to hand them to.
  [[nodiscard]] static bool ask_to_end() {
    sigset_t pending;
    sigpending(&pending);
    return std::ranges::any_of(std::array{SIGINT, SIGTERM, SIGHUP, SIGQUIT},
                               [&](int signal) { return sigismember(&pending, signal) == 1; });
  }

  [[nodiscard]] bool received() const { return received_; }

 private:
  sigset_t taken_{};
  FileDescriptor pending_;
  record::PauseSignals::Descriptors of_pauses_;
  bool interrupt_ignored_ = false;
  bool received_ = false;
  bool has_stopped_ = false;
  std::chrono::steady_clock::time_point last_interrupt_;
};

// Tells of each deadlock once, while it lasts.
class DeadlockNews {
 public:
  // The recorder counts a deadlock a moment before the session has it.
  [[nodiscard]] bool is_expected() const { return std::chrono::steady_clock::now() < expected_until_; }

  void tell_new(const record::Recording& recording, std::int64_t found, StatusLine& line) {
    if (std::exchange(found_, found) != found)
      expected_until_ = std::chrono::steady_clock::now() + std::chrono::seconds(3);
    if (!is_expected()) return;
    try {
      store::Session session(recording.path());
      const store::Session::Snapshot snapshot(session);
      for (const query::Deadlock& deadlock : query::deadlocks(session)) {
        if (!told_.emplace(deadlock.since_ns).second) continue;
        line.clear();
        tell(deadlock.sentence);
      }
    } catch (const Error& error) {
      // The file may have been moved, and that is no reason to stop the command.
      line.clear();
      tell(fmt::format("the program has a deadlock, but the session cannot be read: {}", error.what()));
      expected_until_ = {};
    }
  }

 private:
  std::int64_t found_ = 0;
  std::chrono::steady_clock::time_point expected_until_;
  std::set<Nanos> told_;
};

// Tells what was not known at the start. Returns false if a pattern never matched a function.
bool tell_of_timing(const record::Recording& recording) {
  if (recording.options().timed.empty()) return true;
  store::Session session(recording.path());
  const store::Session::Snapshot snapshot(session);
  for (const std::string& notice : query::timing_notices(session)) {
    if (std::ranges::count(recording.notices(), notice) == 0) tell(notice);
  }
  return is_missing(session.info(store::info_key::unmatched_patterns));
}

std::string describe_failure(const record::Recording& recording, const record::Status& status) {
  if (recording.options().host) return status.failure;
  return fmt::format(
      "{}: {}. {}{}", status.has_session ? "recording has stopped" : "cannot record", status.failure,
      status.has_session ? "What was written before that can be opened" : "There is no session of this run",
      status.ended ? "" : ", and the command runs on");
}

void tell_if_not_one_file(const std::filesystem::path& path) {
  if (store::wal_bytes_of(path) == 0) return;
  tell(fmt::format(
      "another program is in the middle of reading '{0}', so its end is still in '{0}-wal'. Copy both, "
      "or close that program and open the session once",
      path.string()));
}

int watch(record::Recording& recording, Signals& signals) {
  const record::PauseSignals pause_signals(signals.of_pauses(), recording);
  for (const std::string& notice : recording.notices()) tell(notice);
  StatusLine line;
  DeadlockNews deadlocks;
  LinkNews link(line);
  bool told_failure = false;
  // Waking costs as much as a sample, so this loop wakes often only when it has a status line to redraw.
  const bool redraws = isatty(STDERR_FILENO) != 0;
  while (true) {
    recording.wait(signals.fd(), redraws || deadlocks.is_expected() ? 300 * millisecond : 5 * second);
    const record::Status status = recording.status();
    signals.handle(recording);
    if (status.ended || !status.failure.empty()) line.clear();
    if (!status.failure.empty() && !std::exchange(told_failure, true))
      tell(describe_failure(recording, status));
    if (!status.ended) {
      link.tell_of(status.link_problem);
      if (told_failure) continue;
      deadlocks.tell_new(recording, status.deadlocks, line);
      line.show(describe(status));
      continue;
    }
    if (told_failure) return own_failure;
    print_summary(recording.path(), std::cerr, recording.options().sample_hz.has_value());
    tell_if_not_one_file(recording.path());
    if (status.left_running > 0)
      tell(fmt::format("the command left {} running; --wait-all records until the last has exited",
                       format_count_of(status.left_running, "descendant")));
    const bool has_matched = tell_of_timing(recording);
    const bool as_asked = recording.options().records_command() ? status.stopped && !signals.received()
                                                                : status.stopped || signals.received();
    const int exit_status = as_asked ? 0 : status.exit_status.value_or(0);
    return exit_status == 0 && !has_matched ? own_failure : exit_status;
  }
}

int record_session(const record::Options& options) {
  Signals signals;
  // The summary is read from the file, which must still be this recording's.
  std::optional<store::NameClaim> claim;
  if (!options.output.empty()) claim.emplace(options.output);
  try {
    return watch(*remote::start_recording(options, Signals::ask_to_end), signals);
  } catch (const Cancelled&) {
    tell("cancelled");
    return 128 + SIGINT;
  } catch (const record::LaunchError& error) {
    tell(error.what());
    return error.status();
  }
}

}  // namespace

Command define_record(CLI::App& app, const record::SplitArguments& arguments) {
  const auto options = std::make_shared<record::Options>();
  CLI::App* parser =
      app.add_subcommand("record", "Record a command, a running process or the whole machine into a session")
          ->footer(record_examples);
  record::define_options(*parser, *options);
  return {parser,
          [parser, options, &arguments] {
            options->command = record::command_in(*parser, arguments);
            return record_session(*options);
          },
          own_failure};
}

}  // namespace cs::cli
