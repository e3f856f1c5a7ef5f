// A session that is open for one reading. None stays open between scrapes, since its path may soon lead to
// another file, whose WAL the old connection would take for its own.
#pragma once

#include "store/session.hpp"

#include <sys/stat.h>

namespace cs::metrics {

struct OpenedSession {
  // It follows a link once, so that all it reads is of one file. Throws Error.
  explicit OpenedSession(const std::filesystem::path& path);

  // Throws Error if another file has taken the session's place, since what was read may then be of both.
  void check_not_replaced() const;

  std::filesystem::path target;
  struct stat file;  // from before it was opened
  store::Session session;
  // Tells apart the recordings that have been at one path.
  std::string recording;
};

}  // namespace cs::metrics
