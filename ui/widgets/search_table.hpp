// A table to pick one row from, with a search box above it.
#pragma once

#include "widgets/answer_pane.hpp"
#include "widgets/cost_table.hpp"

#include <QLineEdit>

namespace cs::ui {

class SearchTable : public QWidget {
  Q_OBJECT
 public:
  SearchTable(const QString& name, const QString& placeholder);

  void show_table(Table table);
  // A cell of the selected row. It is missing if no row is selected.
  [[nodiscard]] const Cell& chosen(std::string_view column) const;
  [[nodiscard]] QLineEdit& search() const { return *search_; }
  // It asks a machine for the table.
  [[nodiscard]] AnswerPane& pane() const { return *pane_; }

 Q_SIGNALS:
  void choice_changed();
  void activated();

 protected:
  bool eventFilter(QObject* watched, QEvent* event) override;

 private:
  void select_first();

  QLineEdit* search_;
  CostTable* table_;
  AnswerPane* pane_;
};

}  // namespace cs::ui
