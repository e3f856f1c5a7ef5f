// Writes one formula, with presets, completion, the error at its position, and a preview.
#pragma once

#include "core/formula_preview.hpp"
#include "formula/presets.hpp"
#include "query/outline.hpp"
#include "widgets/cost_table.hpp"
#include "widgets/parts.hpp"

#include <QCompleter>

namespace cs::ui {

class FormulaEditor : public QWidget {
  Q_OBJECT
 public:
  // With `may_add_counters`, the formula may name any counter of this machine.
  FormulaEditor(const query::Outline& outline, FormulaPreview& preview, bool may_add_counters,
                const Formula& start);

  // Empty while the formula is wrong or has no name.
  [[nodiscard]] const std::optional<Formula>& formula() const { return formula_; }
  // The counters that the formula names, and that the recording does not have yet.
  [[nodiscard]] const std::vector<std::string>& new_counters() const { return new_counters_; }

 Q_SIGNALS:
  void changed();

 private:
  void add_presets();
  void check();
  [[nodiscard]] Formula checked(const Formula& typed);
  void point_at_error(std::optional<int> character);
  void offer_completions();
  void complete(const QString& name);
  [[nodiscard]] int start_of_word() const;

  const query::Outline& outline_;
  FormulaPreview& preview_;
  bool may_add_counters_;
  std::optional<Formula> formula_;
  std::vector<std::string> new_counters_;

  QLineEdit* name_;
  QLineEdit* text_;
  Label* caret_;
  Label* result_;
  CostTable* presets_;
  QCompleter* completer_;
};

}  // namespace cs::ui
