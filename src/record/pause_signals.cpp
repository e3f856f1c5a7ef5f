#include "record/pause_signals.hpp"

#include "base/error.hpp"
#include "record/own_thread.hpp"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>

#include <array>
#include <csignal>

namespace cs::record {
namespace {

FileDescriptor open_pause_signals() {
  sigset_t both;
  sigemptyset(&both);
  for (const int number : {SIGUSR1, SIGUSR2}) sigaddset(&both, number);
  return FileDescriptor(signalfd(-1, &both, SFD_CLOEXEC | SFD_NONBLOCK));
}

void obey_pause_signals(Recording& recording, int signals, int stop) {
  bool paused = false;
  std::array<pollfd, 2> fds{{{signals, POLLIN, 0}, {stop, POLLIN, 0}}};
  while (poll(fds.data(), fds.size(), -1) < 0 || fds[1].revents == 0) {
    std::array<signalfd_siginfo, 2> taken{};
    if (read(signals, taken.data(), sizeof taken) <= 0) continue;
    if (taken[1].ssi_signo != 0 && taken[1].ssi_signo != taken[0].ssi_signo) {
      // Both were waiting. The one that changes something is taken to have come first.
      recording.set_paused(!paused);
    } else {
      paused = taken[0].ssi_signo == SIGUSR1;
    }
    recording.set_paused(paused);
  }
}

}  // namespace

PauseSignals::Descriptors::Descriptors() : signals(open_pause_signals()), stop(eventfd(0, EFD_CLOEXEC)) {
  if (!signals || !stop) throw Error("cannot wait for signals: {}", describe_errno(errno));
}

PauseSignals::PauseSignals(const Descriptors& descriptors, Recording& recording)
    : stop_(descriptors.stop.get()),
      thread_(start_thread("cs-pause", [this, &recording, signals = descriptors.signals.get()] {
        obey_pause_signals(recording, signals, stop_);
      })) {}

PauseSignals::~PauseSignals() {
  eventfd_write(stop_, 1);
  thread_.join();
}

}  // namespace cs::record
