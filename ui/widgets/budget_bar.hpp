// Which of the session's budgets pass and which fail, over the whole session, as `check` judges them.
#pragma once

#include "core/outline_feed.hpp"
#include "core/spotlight.hpp"
#include "core/subject_choice.hpp"
#include "query/checks.hpp"
#include "widgets/chip_row.hpp"
#include "widgets/parts.hpp"

namespace cs::ui {

// It is hidden while the session has no budgets.
class BudgetBar : public QWidget {
  Q_OBJECT
 public:
  BudgetBar(SessionReader& reader, const OutlineFeed& feed, SubjectChoice& subjects, Spotlight& spotlight);

  void hide_link() { edit_->hide(); }

 Q_SIGNALS:
  void edit_wanted();

 private:
  struct Judged {
    formula::Budget budget;
    query::CheckResult result;
  };

  [[nodiscard]] bool is_live() const;
  void refresh(Worker::Earlier earlier);
  void show_results(std::vector<Judged> judged);
  [[nodiscard]] ChipRow::Chip chip_for(const Judged& judged) const;
  void go_to(std::size_t place);

  SessionReader& reader_;
  const query::Outline& outline_;
  SubjectChoice& subjects_;
  Spotlight& spotlight_;
  Label* verdict_;
  ChipRow* chips_;
  QToolButton* edit_;
  std::vector<Judged> judged_;  // the broken ones first
  QElapsedTimer since_refresh_;
};

}  // namespace cs::ui
