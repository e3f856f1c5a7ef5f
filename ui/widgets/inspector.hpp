// One call: why it took as long as it did, and what happened inside it.
#pragma once

#include "core/spotlight.hpp"
#include "query/outline.hpp"
#include "widgets/cost_table.hpp"
#include "widgets/parts.hpp"

namespace cs::ui {

class Inspector : public QWidget {
  Q_OBJECT
 public:
  Inspector(const Spotlight& spotlight, const query::Outline& outline);

 private:
  void refresh();

  const Spotlight& spotlight_;
  const query::Outline& outline_;
  Label* headline_;
  Label* facts_;
  QWidget* breakdown_;
  CostTable* parts_;
};

}  // namespace cs::ui
