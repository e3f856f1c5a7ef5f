// One call: why it took as long as it did, and what happened inside it.
#pragma once

#include "core/session_view.hpp"
#include "widgets/cost_table.hpp"
#include "widgets/parts.hpp"

namespace cs::ui {

class Inspector : public QWidget {
  Q_OBJECT
 public:
  explicit Inspector(SessionView& view);

 private:
  void refresh();

  SessionView& view_;
  Label* headline_;
  Label* facts_;
  QWidget* breakdown_;
  CostTable* parts_;
};

}  // namespace cs::ui
