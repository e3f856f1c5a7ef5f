// The sessions in another machine's library.
#pragma once

#include "core/copies.hpp"
#include "widgets/answer_pane.hpp"
#include "widgets/cost_table.hpp"

namespace cs::ui {

class HostSessions : public QWidget {
  Q_OBJECT

 public:
  HostSessions();

  // For this machine it only stops asking.
  void list(const Machine& machine);
  void set_filter(const QString& text);
  [[nodiscard]] std::optional<FarSession> chosen() const;

 Q_SIGNALS:
  void changed();
  void activated();

 private:
  void keep_a_choice();

  CostTable* table_;
  AnswerPane* pane_;
};

}  // namespace cs::ui
