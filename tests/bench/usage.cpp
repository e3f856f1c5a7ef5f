// Runs a command, and then prints the nanoseconds of CPU that it and its children used, and the most bytes
// that any of them held. It is small, because a child starts with its parent's peak.
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>

int main(int argc, char** argv) {
  if (argc < 2) return 2;
  const pid_t child = fork();
  if (child == 0) {
    execvp(argv[1], argv + 1);
    _exit(127);
  }
  int status = 0;
  rusage usage{};
  if (child < 0 || wait4(child, &status, 0, &usage) != child || status != 0) return 1;
  const long cpu_us = (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1'000'000 + usage.ru_utime.tv_usec +
                      usage.ru_stime.tv_usec;
  std::printf("%ld %ld\n", cpu_us * 1000, usage.ru_maxrss * 1024);
}
