// The threads and CPUs that an inherited event is opened on. Each new thread copies an event for every CPU,
// so there are none for the CPUs that a program may not use.
#pragma once

#include "kernel/target.hpp"

namespace cs::kernel {

struct Reach {
  std::map<pid_t, Task> threads;
  std::vector<int> cpus;  // in order
  bool is_anew = false;   // the events that are open lack some thread, so these replace them

  // It has the CPUs that any of the threads may run on now. It also has the isolated ones, since a program
  // that is meant for those starts elsewhere, and moves there.
  static Reach of(std::map<pid_t, Task> threads);
};

}  // namespace cs::kernel
