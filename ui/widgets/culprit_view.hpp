// The stack that holds a call's excess, and beside it the threads that kept it waiting, each with its own
// stack.
#pragma once

#include "core/spotlight.hpp"
#include "query/outline.hpp"
#include "widgets/parts.hpp"
#include "widgets/stack_view.hpp"

#include <QScrollArea>

namespace cs::ui {

class CulpritView : public QScrollArea {
 public:
  CulpritView(Spotlight& spotlight, const query::Outline& outline);

  void show_chain(std::vector<query::ChainLink> chain);

 private:
  struct ThreadColumn {
    QWidget* whole;
    QToolButton* thread;
    Label* doing;
    StackView* stack;
  };

  void add_column();

  Spotlight& spotlight_;
  const query::Outline& outline_;
  std::vector<query::ChainLink> chain_;
  QBoxLayout* row_;
  std::vector<ThreadColumn> columns_;  // those beyond the chain's end are hidden
};

}  // namespace cs::ui
