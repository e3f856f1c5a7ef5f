// The one call, sample or event that the user has gone to, and what is known of it if it is a call.
#pragma once

#include "core/session_readers.hpp"
#include "core/time_window.hpp"
#include "query/inspection.hpp"

namespace cs::ui {

// How long after a call or a turn its stacks and waits may still reach a live session.
inline constexpr Nanos latest_news_ns = 3 * second;

class Spotlight : public QObject {
  Q_OBJECT
 public:
  Spotlight(SessionReaders& readers, TimeWindow& window) : readers_(readers), window_(window) {}

  // The stretch of time that the timeline highlights.
  [[nodiscard]] const std::optional<TimeRange>& moment() const { return moment_; }
  // The thread of the call that was opened last.
  [[nodiscard]] std::optional<ThreadId> thread() const { return thread_; }
  // Another thread that the user has gone on to from there, such as a holder.
  [[nodiscard]] std::optional<ThreadId> visited_thread() const { return visited_thread_; }
  [[nodiscard]] const std::optional<query::Inspection>& inspection() const { return inspection_; }

  // Zooms to the moment. It selects the range that the figures had, so that they hold still.
  void show_moment(TimeRange moment);
  // Inspects the call, and zooms to it unless it is `in_view` already.
  void open_call(const query::WorstCall& call, bool in_view = false);
  // Zooms to a moment of a thread that is no call, such as the start of a deadlock.
  void show_thread(ThreadId thread, TimeRange moment);
  // Brings the thread's lane into sight, and the moment too if the view has left it.
  void visit_thread(ThreadId thread);
  // Inspects the opened call again, if a live session may have learnt more about it since.
  void refresh();
  // Also clears the window's selection.
  void clear();

  // Any call's cause in a few words, for a hint. It is empty until `brief_changed` says that it is known.
  std::string brief_of(const query::WorstCall& call);

 Q_SIGNALS:
  // The moment or the visited thread has changed while the window stayed where it was.
  void moved_within_view();
  void inspection_changed();
  // It is of the same call as before.
  void inspection_refreshed();
  void brief_changed();
  void cleared();

 private:
  void inspect(const query::WorstCall& call, void (Spotlight::*signal)());

  SessionReaders& readers_;
  TimeWindow& window_;
  std::optional<TimeRange> moment_;
  std::optional<ThreadId> thread_;
  std::optional<ThreadId> visited_thread_;
  std::optional<query::Inspection> inspection_;
  bool may_learn_more_ = false;
  std::pair<query::WorstCall, std::string> brief_;
};

}  // namespace cs::ui
