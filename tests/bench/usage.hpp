// Reads what a workload printed, and what it used.
#pragma once

#include "support/sandbox.hpp"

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

}  // namespace cs::bench
