#pragma once

#include <unistd.h>

// The compiler neither inlines, copies nor merges such a function.
#if defined(__clang__)
#define KEPT __attribute__((noinline))
#else
#define KEPT __attribute__((noipa))
#endif
// A call before this is no tail call.
#define STAY() __asm__ volatile("" ::: "memory")

// Prints "PID/task/TID", with the ids that the test knows the thread by, whatever its own PID namespace.
KEPT static void say_ready(void) {
  char line[64];
  const ssize_t size = readlink("/proc/thread-self", line, sizeof line - 1);
  if (size < 0) _exit(1);
  line[size] = '\n';
  if (write(1, line, (size_t)size + 1) < 0) _exit(1);
}
