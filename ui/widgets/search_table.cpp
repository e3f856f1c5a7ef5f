#include "widgets/search_table.hpp"

#include "widgets/parts.hpp"

#include <QCoreApplication>
#include <QKeyEvent>

namespace cs::ui {

SearchTable::SearchTable(const QString& name, const QString& placeholder)
    : search_(make_filter(placeholder)),
      table_(new CostTable(name, {}, CostTable::Kind::listing)),
      pane_(new AnswerPane(table_)) {
  table_->setObjectName(name.toLower());
  search_->setObjectName(name.toLower() + "_search");
  search_->installEventFilter(this);
  setFocusProxy(search_);
  QBoxLayout* layout = column_in(this, {}, 6);
  layout->addWidget(search_);
  layout->addWidget(pane_, 1);
  connect(search_, &QLineEdit::textChanged, this, [this](const QString& text) {
    table_->rows().set_filter(text.trimmed());
    select_first();
  });
  connect(table_, &CostTable::row_chosen, this, &SearchTable::choice_changed);
  connect(table_, &QTableView::doubleClicked, this, &SearchTable::activated);
}

void SearchTable::show_table(Table table) {
  table_->show_table(std::move(table));
  if (!table_->selectionModel()->hasSelection()) select_first();
}

void SearchTable::select_first() {
  table_->selectRow(table_->rows().row_with_key(search_->text().trimmed().toStdString()).value_or(0));
  Q_EMIT choice_changed();
}

const Cell& SearchTable::chosen(std::string_view column) const {
  return table_->rows().at(table_->selectionModel()->selectedIndexes().value(0).row(), column);
}

// The arrows move through the rows while the typing goes on.
bool SearchTable::eventFilter(QObject* /*watched*/, QEvent* event) {
  const int key = event->type() == QEvent::KeyPress ? static_cast<QKeyEvent*>(event)->key() : 0;
  return (key == Qt::Key_Up || key == Qt::Key_Down || key == Qt::Key_PageUp || key == Qt::Key_PageDown) &&
         QCoreApplication::sendEvent(table_, event);
}

}  // namespace cs::ui
