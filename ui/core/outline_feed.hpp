// The outline of an open session. While the session is recorded, this polls it and moves the window's live
// edge.
#pragma once

#include "core/session_readers.hpp"
#include "core/time_window.hpp"
#include "query/outline.hpp"

#include <QElapsedTimer>
#include <QTimer>

namespace cs::ui {

class OutlineFeed : public QObject {
  Q_OBJECT
 public:
  // Reads the first outline on the calling thread, so the readers must not have been asked anything yet.
  OutlineFeed(std::filesystem::path path, SessionReaders& readers, TimeWindow& window);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  // The reference stays valid, and always gives the latest outline.
  [[nodiscard]] const query::Outline& outline() const { return outline_; }

  // Reads the outline again after the session's formulas, bookmarks or budgets have been edited.
  void reload();
  // Shows a live session whole, as it is now, and stops following it.
  void freeze();

 Q_SIGNALS:
  void changed();
  // Follows `changed` after an edit, which can alter figures anywhere in the session.
  void reloaded();

 private:
  void poll();
  void take(query::Outline outline);
  void keep_time();
  void stop_following();
  void advance();

  std::filesystem::path path_;
  SessionReaders& readers_;
  TimeWindow& window_;
  query::Outline outline_;

  QTimer poll_timer_;
  QTimer frame_timer_;
  QElapsedTimer live_clock_;
  QElapsedTimer since_news_;
  Nanos live_offset_ns_ = 0;  // from `live_clock_` to the session's time
};

}  // namespace cs::ui
