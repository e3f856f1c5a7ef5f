// One stack as a list of functions and their lines, the innermost first.
#pragma once

#include "model/stacks.hpp"
#include "widgets/cost_table.hpp"

namespace cs::ui {

class StackView : public CostTable {
 public:
  StackView();

  // It selects the program's own innermost frame. A null stack leaves the list empty.
  void show_stack(StackRef stack);

 protected:
  void contextMenuEvent(QContextMenuEvent* event) override;
  void showEvent(QShowEvent* event) override;

 private:
  // Null for the row that says that the stack is cut short.
  [[nodiscard]] FrameRef frame_at(int row) const;
  void scroll_to_own_frame();

  StackRef stack_;
};

}  // namespace cs::ui
