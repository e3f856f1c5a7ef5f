// Shows a list that a machine is asked for. While a host has yet to answer, or if it cannot, that is said in
// the list's place.
#pragma once

#include "core/errand.hpp"
#include "core/machine.hpp"
#include "widgets/empty_state.hpp"

#include <QStackedWidget>

namespace cs::ui {

class AnswerPane : public QStackedWidget {
 public:
  // As an Errand's. Its delivery fills the list.
  using Job = std::function<Errand::Delivery(const Machine&, const remote::CancelCheck&)>;

  explicit AnswerPane(QWidget* list);

  void ask(const Machine& machine, Job job);
  // Forgets the question, and shows the list.
  void cancel();
  // Says something in the list's place, with a link that asks again.
  void show_instead(const EmptyState::Text& text);

 private:
  void run();

  EmptyState* notice_;
  QToolButton* action_;
  Machine machine_;
  Job job_;
  Errand errand_;
};

}  // namespace cs::ui
