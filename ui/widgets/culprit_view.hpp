// The stack that holds a call's excess, and the threads that kept it waiting, each with its own stack.
#pragma once

#include "core/spotlight.hpp"
#include "query/outline.hpp"
#include "widgets/cost_table.hpp"
#include "widgets/parts.hpp"

namespace cs::ui {

class CulpritView : public QWidget {
 public:
  CulpritView(Spotlight& spotlight, const query::Outline& outline);

  // Returns false if the call has nothing of the kind to show.
  bool show_call(const query::Explanation& call);

 private:
  // One thread of the chain, which starts with the call's own.
  struct Link {
    ThreadId thread{};
    QString relation;  // to the thread before it
    QString doing;
    StackRef stack;
  };

  [[nodiscard]] std::vector<Link> chain_of(const query::Explanation& call) const;
  void lay_out_chain();
  void show_chosen();
  void open_frame(int row);

  Spotlight& spotlight_;
  const query::Outline& outline_;
  query::WorstCall call_;
  std::vector<Link> chain_;
  std::size_t chosen_ = 0;

  QBoxLayout* chain_row_;
  std::vector<QToolButton*> buttons_;
  Label* doing_;
  CostTable* frames_;
};

}  // namespace cs::ui
