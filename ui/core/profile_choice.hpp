// Which time the flame graph and the tables of functions and waits are of. It follows what the user selects.
#pragma once

#include "core/spotlight.hpp"
#include "core/subject_choice.hpp"
#include "query/flame_tree.hpp"

namespace cs::ui {

// From the narrowest to the widest. All but `call` are within the range of the figures.
enum class Extent : std::uint8_t { call, tail, subject, range };

class ProfileChoice : public QObject {
  Q_OBJECT
 public:
  ProfileChoice(const TimeWindow& window, const query::Outline& outline, const SubjectChoice& subjects,
                const Spotlight& spotlight);

  [[nodiscard]] Extent extent() const { return extent_for(settled_); }
  [[nodiscard]] bool offers(Extent extent) const;
  void choose(Extent extent);

  // Until the user chooses, the best extent is the first of these that has stacks. Whoever finds that out
  // says so with `settle`.
  [[nodiscard]] std::vector<Extent> candidates() const;
  void settle(Extent extent);

  [[nodiscard]] bool with_idle() const { return with_idle_; }
  void show_idle(bool on);
  [[nodiscard]] const query::ThreadFilter& threads() const { return threads_; }
  void keep_threads(const query::ThreadFilter& threads);

  [[nodiscard]] query::ProfileQuestion question(Extent extent) const;
  // "This call", "Tail", "All calls" or "Range", and the same in a phrase: "the tail of infer".
  [[nodiscard]] QString title(Extent extent) const;
  [[nodiscard]] QString describe(Extent extent) const;

 Q_SIGNALS:
  // The question is another. It does not come for a change of range alone.
  void changed();
  void settled();

 private:
  [[nodiscard]] std::optional<query::Subject> subject() const;
  [[nodiscard]] Extent extent_for(std::optional<Extent> otherwise) const;
  [[nodiscard]] const char* call_word(Extent extent) const;

  const TimeWindow& window_;
  const query::Outline& outline_;
  const SubjectChoice& subjects_;
  const Spotlight& spotlight_;
  bool on_call_ = false;
  std::optional<Extent> chosen_;  // never `call`, so that there is one to go back to
  std::optional<Extent> settled_;
  bool with_idle_ = false;
  query::ThreadFilter threads_;
};

}  // namespace cs::ui
