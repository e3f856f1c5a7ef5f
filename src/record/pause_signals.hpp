// Pauses a recording on SIGUSR1, and resumes it on SIGUSR2.
#pragma once

#include "base/file_descriptor.hpp"
#include "record/recording.hpp"

#include <thread>

namespace cs::record {

// The kernel keeps neither the order nor the times of signals that wait. So these two have a thread of their
// own, which takes each at once, whatever the front end is doing.
class PauseSignals {
 public:
  // They are opened before the recording, whose counters may take every descriptor that is left. Throws
  // Error.
  struct Descriptors {
    Descriptors();
    FileDescriptor signals;
    FileDescriptor stop;
  };

  // The caller has blocked both signals, or ignores them. The arguments outlive this.
  PauseSignals(const Descriptors& descriptors, Recording& recording);
  ~PauseSignals();
  PauseSignals(const PauseSignals&) = delete;
  PauseSignals& operator=(const PauseSignals&) = delete;

 private:
  int stop_;
  std::thread thread_;
};

}  // namespace cs::record
