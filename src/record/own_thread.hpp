#pragma once

#include <pthread.h>

#include <csignal>
#include <thread>

namespace cs::record {

// Starts a named thread that takes no signals. Signals are for the front end, and a write past a size limit
// then fails instead of raising SIGXFSZ.
template <typename Run>
std::thread start_thread(const char* name, Run run) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  std::thread thread([name, run] {
    pthread_setname_np(pthread_self(), name);
    run();
  });
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return thread;
}

}  // namespace cs::record
