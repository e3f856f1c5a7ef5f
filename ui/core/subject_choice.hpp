// Which subject the views follow. Until the user chooses one, it is the one that leads the session.
#pragma once

#include "core/outline_feed.hpp"

namespace cs::ui {

class SubjectChoice : public QObject {
  Q_OBJECT
 public:
  // Reads the first subject on the calling thread, so the readers must not have been asked anything yet.
  SubjectChoice(SessionReaders& readers, const OutlineFeed& feed);

  [[nodiscard]] const std::optional<query::Subject>& subject() const { return subject_; }
  // The latest subject that was not a counter. It keeps its lane while a counter is chosen.
  [[nodiscard]] const std::optional<query::Subject>& timed_subject() const { return timed_subject_; }
  // The timed subject, if that is a scope.
  [[nodiscard]] std::optional<query::Subject> scope() const;
  // The subject, if it is a counter.
  [[nodiscard]] std::optional<CounterId> counter() const;

  void choose(const query::Subject& subject);
  // Takes the scope of this timed function as soon as the session has it, unless the user chooses first.
  void await_function(std::string pattern);
  // The same for the namesake of another run's subject.
  void await_namesake(std::optional<query::Subject> earlier);
  // The subject that the program's next run should show, if any is worth keeping.
  [[nodiscard]] std::optional<query::Subject> to_keep() const;

 Q_SIGNALS:
  // When several of these three apply, they come in this order.
  void timed_subject_changed();
  void changed();
  void chosen_by_user();

 private:
  void follow_outline();
  void look_for_awaited();
  void adopt(const std::optional<query::Subject>& subject);

  SessionReaders& readers_;
  const query::Outline& outline_;
  std::optional<query::Subject> subject_;
  std::optional<query::Subject> timed_subject_;
  std::string awaited_pattern_;
  std::optional<query::Subject> earlier_;  // of another session, so its id means nothing here
  bool user_has_chosen_ = false;
  Nanos previous_end_ns_;  // of the outline before the latest
};

}  // namespace cs::ui
