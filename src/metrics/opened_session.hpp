// A session that is open for one reading. None stays open between scrapes, since its path may soon lead to
// another file, whose WAL the old connection would take for its own.
#pragma once

#include "store/session.hpp"

namespace cs::metrics {

struct OpenedSession {
  // It follows a link once, so that all it reads is of one file. Throws Error.
  explicit OpenedSession(const std::filesystem::path& path);

  store::Session session;
  // Tells apart the recordings that have been at one path.
  std::string recording;
};

}  // namespace cs::metrics
