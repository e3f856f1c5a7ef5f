// The one call, sample or event that the user has gone to, and what is known of it if it is a call.
#pragma once

#include "core/session_readers.hpp"
#include "core/time_window.hpp"
#include "query/inspection.hpp"

namespace cs::ui {

class Spotlight : public QObject {
  Q_OBJECT
 public:
  Spotlight(SessionReaders& readers, TimeWindow& window) : readers_(readers), window_(window) {}

  // The stretch of time that the timeline highlights.
  [[nodiscard]] const std::optional<TimeRange>& moment() const { return moment_; }
  // The thread of the call that was opened last.
  [[nodiscard]] std::optional<ThreadId> thread() const { return thread_; }
  [[nodiscard]] const std::optional<query::Inspection>& inspection() const { return inspection_; }

  // Zooms to the moment. It selects the range that the figures had, so that they hold still.
  void show_moment(TimeRange moment);
  // Inspects the call, and zooms to it unless it is `in_view` already.
  void open_call(const query::WorstCall& call, bool in_view = false);
  // Also clears the window's selection.
  void clear();

  // Any call's cause in a few words, for a hint. It is empty until `brief_changed` says that it is known.
  std::string brief_of(const query::WorstCall& call);

 Q_SIGNALS:
  // The moment has changed while the window stayed where it was.
  void moved_within_view();
  void inspection_changed();
  void brief_changed();
  void cleared();

 private:
  SessionReaders& readers_;
  TimeWindow& window_;
  std::optional<TimeRange> moment_;
  std::optional<ThreadId> thread_;
  std::optional<query::Inspection> inspection_;
  std::pair<query::WorstCall, std::string> brief_;
};

}  // namespace cs::ui
