// Reads what a workload printed, and what it used.
#pragma once

#include "support/sandbox.hpp"

#include <QThread>

namespace cs::bench {

inline double number_in(const test::Result& result, int word = 0) {
  return result.out.simplified().section(' ', word, word).toDouble();
}

// What a command and its children printed and used.
struct Usage {
  double printed = 0;
  double cpu_ns = 0;
  double peak_mb = 0;
};

inline Usage usage_of(const test::Sandbox& box, const QStringList& command) {
  const auto process = box.start(QStringList{"bench_usage"} + command);
  process->waitForFinished(-1);  // A billion calls take longer than a test may.
  const test::Result result = test::finish(*process);
  if (result.status != 0) test::fail(command.join(' ') + " failed: " + result.err);
  return {number_in(result), number_in(result, -2), number_in(result, -1) / 1e6};
}

// Of all its threads, and not of its children.
inline double cores_used(const QProcess& process, int seconds) {
  const auto cpu_seconds = [&] {
    clockid_t clock{};
    timespec used{};
    if (clock_getcpuclockid(static_cast<pid_t>(process.processId()), &clock) != 0 ||
        clock_gettime(clock, &used) != 0)
      test::fail("the process has gone");
    return static_cast<double>(used.tv_sec) + static_cast<double>(used.tv_nsec) / 1e9;
  };
  const double before = cpu_seconds();
  QThread::sleep(static_cast<unsigned long>(seconds));
  return (cpu_seconds() - before) / seconds;
}

}  // namespace cs::bench
