#include "remote/detached_recorder.hpp"

#include "record/child.hpp"
#include "record/pause_signals.hpp"
#include "record/recording.hpp"
#include "remote/spool.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include <csignal>

namespace cs::remote {
namespace {

// One of the command's two outputs.
struct OutputPipe {
  explicit OutputPipe(int its_number) : number(its_number) {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) throw Error("cannot start a process: {}", describe_errno(errno));
    reader = FileDescriptor(ends[0]);
    writer = FileDescriptor(ends[1]);
    fcntl(reader.get(), F_SETFL, O_NONBLOCK);
  }

  // All that is in the pipe, unless the command has made it larger.
  std::string take() {
    std::string text(1 << 16, '\0');
    const ssize_t count = read(reader.get(), text.data(), text.size());
    if (count == 0) reader = {};
    text.resize(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
    return text;
  }

  int number;
  FileDescriptor reader;
  FileDescriptor writer;
};

FileDescriptor take_over_signals() {
  sigset_t taken;
  sigemptyset(&taken);
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2}) {
    sigaddset(&taken, number);
    signal(number, SIG_DFL);  // for the command, whatever the login has ignored
  }
  sigset_t blocked = taken;
  for (const int number : {SIGPIPE, SIGXFSZ}) sigaddset(&blocked, number);
  sigprocmask(SIG_BLOCK, &blocked, nullptr);
  for (const int number : {SIGUSR1, SIGUSR2}) sigdelset(&taken, number);  // PauseSignals takes these.
  return FileDescriptor(signalfd(-1, &taken, SFD_CLOEXEC | SFD_NONBLOCK));
}

class DetachedRecorder {
 public:
  explicit DetachedRecorder(SpoolWriter& spool) : spool_(spool) {
    for (const int fd :
         {signals_.get(), spool.orders_fd(), outputs_[0].reader.get(), outputs_[1].reader.get()}) {
      epoll_event event{EPOLLIN, {}};
      epoll_ctl(anything_.get(), EPOLL_CTL_ADD, fd, &event);
    }
  }

  void record(record::Options options) {
    options.output_fd = outputs_[0].writer.get();
    options.error_fd = outputs_[1].writer.get();
    const record::PauseSignals::Descriptors for_pauses;
    record::LocalRecording recording(std::move(options));
    const record::PauseSignals pause_signals(for_pauses, recording);
    for (OutputPipe& pipe : outputs_) pipe.writer = {};
    for (const std::string& notice : recording.notices()) spool_.add({News::Type::notice, 0, notice});
    spool_.add({News::Type::started, getpid(), recording.path()});

    record::Status told;
    while (!told.ended) {
      recording.wait(anything_.get(), 60 * second);
      const record::Status status = recording.status();
      obey(recording);
      for (int reads = status.ended ? 16 : 1; reads > 0; --reads) pass_on_output();
      if (status.deadlocks != told.deadlocks) spool_.add({News::Type::deadlocks, status.deadlocks});
      if (status.failure != told.failure) spool_.add({News::Type::failed, 0, status.failure});
      told = status;
    }
    if (told.left_running > 0) spool_.add({News::Type::left_running, told.left_running});
    spool_.add({told.stopped && !was_signalled_ ? News::Type::stopped : News::Type::ended,
                told.exit_status.value_or(-1)});
  }

  // What the command has left running may still write, and would get SIGPIPE if we were gone.
  void outlast_the_outputs() {
    while (outputs_[0].reader || outputs_[1].reader) {
      std::array<pollfd, 3> fds{{{signals_.get(), POLLIN, 0},
                                 {outputs_[0].reader.get(), POLLIN, 0},
                                 {outputs_[1].reader.get(), POLLIN, 0}}};
      poll(fds.data(), fds.size(), -1);
      if (fds[0].revents != 0) return;
      for (OutputPipe& pipe : outputs_) pipe.take();
    }
  }

 private:
  void pass_on_output() {
    for (OutputPipe& pipe : outputs_) {
      if (std::string text = pipe.take(); !text.empty())
        spool_.add({News::Type::output, pipe.number, std::move(text)});
    }
  }

  void obey(record::Recording& recording) {
    for (const Order& order : spool_.take_orders()) {
      try {
        carry_out(order, recording);
      } catch (const Error& error) {
        spool_.add({News::Type::output, STDERR_FILENO, fmt::format("cyclescope: {}\n", error.what())});
      }
    }
    for (signalfd_siginfo info{}; read(signals_.get(), &info, sizeof info) > 0;) {
      if (static_cast<pid_t>(info.ssi_pid) != getpid()) {
        was_signalled_ = recording.options().records_command();
        recording.stop();
      }
    }
  }

  void carry_out(const Order& order, record::Recording& recording) {
    switch (order.type) {
      case Order::Type::stop: return recording.stop();
      case Order::Type::pause: return recording.set_paused(true);
      case Order::Type::resume: return recording.set_paused(false);
      case Order::Type::signal_command: return recording.send_to_command(order.signal);
      // As a terminal would. The group is our own, and has nothing in it but us and the command.
      case Order::Type::signal_group:
        if (recording.status().follows_daemons) recording.pass_on_from_keyboard(order.signal);
        kill(0, order.signal);
        return;
      case Order::Type::close_stdout: outputs_[0].reader = {}; return;
      case Order::Type::close_stderr: outputs_[1].reader = {}; return;
      case Order::Type::add_counters: return recording.add_counters(order.counters);
      case Order::Type::remove_counter: return recording.remove_counter(order.counters);
    }
  }

  SpoolWriter& spool_;
  FileDescriptor signals_ = take_over_signals();
  std::array<OutputPipe, 2> outputs_{OutputPipe(STDOUT_FILENO), OutputPipe(STDERR_FILENO)};
  FileDescriptor anything_{epoll_create1(EPOLL_CLOEXEC)};
  bool was_signalled_ = false;
};

[[noreturn]] void record_and_exit(SpoolWriter& spool, const record::Options& options) {
  setsid();
  // sshd keeps a connection open for as long as any process has its descriptors.
  for (const FileDescriptor nothing(open("/dev/null", O_RDWR | O_CLOEXEC)); const int fd : {0, 1, 2})
    dup2(nothing.get(), fd);
  try {
    DetachedRecorder recorder(spool);
    recorder.record(options);
    recorder.outlast_the_outputs();
  } catch (const record::LaunchError& error) {
    spool.add({News::Type::not_started, error.status(), error.what()});
  } catch (const std::exception& error) {
    spool.add({News::Type::not_started, record::own_failure, error.what()});
  }
  _exit(0);
}

}  // namespace

void start_detached_recorder(const std::string& id, const record::Options& options) {
  if (has_spool(id)) return;
  SpoolWriter spool(id);
  const pid_t child = fork();
  if (child < 0) throw Error("cannot start a process: {}", describe_errno(errno));
  // The recorder is a grandchild, so that it does not stay as a zombie of ours.
  if (child == 0) {
    if (fork() == 0) record_and_exit(spool, options);
    _exit(0);
  }
  waitpid(child, nullptr, 0);
}

}  // namespace cs::remote
