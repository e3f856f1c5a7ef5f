// One call: why it took as long as it did, and what happened inside it.
#pragma once

#include "core/spotlight.hpp"
#include "core/tag_choice.hpp"
#include "query/outline.hpp"
#include "widgets/chip_row.hpp"
#include "widgets/cost_table.hpp"
#include "widgets/culprit_view.hpp"
#include "widgets/parts.hpp"

namespace cs::ui {

class Inspector : public QWidget {
  Q_OBJECT
 public:
  Inspector(Spotlight& spotlight, const query::Outline& outline, TagChoice& tags);

  // The stacks or the parts of the call, whichever are in view.
  [[nodiscard]] Table current_table() const;

 private:
  void refresh();
  void show_tags();
  void show_page();
  void scroll_to_excess();

  const Spotlight& spotlight_;
  const query::Outline& outline_;
  const TagChoice& tags_;
  Label* headline_;
  Label* facts_;
  ChipRow* chips_;
  QWidget* breakdown_;
  CostTable* parts_;
  CulpritView* culprit_;
  QToolButton* of_stacks_;
  QToolButton* of_parts_;
  bool wants_parts_ = false;
};

}  // namespace cs::ui
