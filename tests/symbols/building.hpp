// Builds the programs of tests/symbols/programs in a sandbox.
#pragma once

#include "support/sandbox.hpp"
#include "symbols/subject.hpp"

#include <QStandardPaths>

namespace cs::test {

// Runs a script in which $P is the programs' folder, and fails the test unless all of it succeeds.
inline void build(const Sandbox& box, const QString& script) {
  const Result result = box.run({"sh", "-ec", "P='" SOURCE_DIR "/tests/symbols/programs'; " + script});
  if (result.status != 0) fail(script + " failed: " + result.err);
}

inline std::string problems_of(symbols::Symbolizer& symbolizer) {
  std::string text;
  for (const symbols::Symbolizer::Problem& problem : symbolizer.take_problems()) text += problem.text + '\n';
  return text;
}

}  // namespace cs::test

#define SKIP_WITHOUT(program)                            \
  if (QStandardPaths::findExecutable(program).isEmpty()) \
  QSKIP(qPrintable(QString(program) + " is not installed"))
