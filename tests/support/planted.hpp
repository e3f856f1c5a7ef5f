// Records known_planted, and holds the worst table against what the program says that it planted.
#pragma once

#include "support/sandbox.hpp"

namespace cs::test {

inline constexpr std::array planted_kinds{"compute", "sleep",  "busy-holder", "sleeping-holder",
                                          "chain",   "rwlock", "join",        "fsync",
                                          "pipe",    "socket"};

struct Verdicts {
  int planted = 0;
  Rows right;         // with the right function and line
  int holders = 0;    // of those, the ones whose holder's stack is right too
  QStringList wrong;  // what was said of each with another function, line or holder
  QStringList unnamed;
};

Verdicts record_planted(const Sandbox& box, const QString& kind, int count, bool has_scopes, Rights rights,
                        const QStringList& options = {});

}  // namespace cs::test
