#include "widgets/search_table.hpp"

#include "widgets/parts.hpp"

#include <QCoreApplication>
#include <QKeyEvent>
#include <QPushButton>

namespace cs::ui {

SearchTable::SearchTable(const QString& name, const QString& placeholder)
    : search_(make_filter(placeholder)), table_(new CostTable(name, {}, CostTable::Kind::listing)) {
  table_->setObjectName(name.toLower());
  search_->setObjectName(name.toLower() + "_search");
  search_->installEventFilter(this);
  setFocusProxy(search_);
  QBoxLayout* layout = column_in(this, {}, 6);
  layout->addWidget(search_);
  layout->addWidget(table_, 1);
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

QPushButton* lay_out_dialog(QDialog& dialog, const QString& title, std::initializer_list<QWidget*> content,
                            const QString& yes) {
  dialog.setWindowTitle(title);
  auto* accept = new QPushButton(yes);
  auto* cancel = new QPushButton("Cancel");
  accept->setObjectName("accept");
  accept->setDefault(true);
  set_tone(accept, "primary");
  QObject::connect(accept, &QPushButton::clicked, &dialog, &QDialog::accept);
  QObject::connect(cancel, &QPushButton::clicked, &dialog, &QDialog::reject);
  QBoxLayout* layout = column_in(&dialog, {16, 16, 16, 14}, 8);
  for (QWidget* part : content) layout->addWidget(part);
  QBoxLayout* buttons = row_in(nullptr, {0, 4, 0, 0}, 8);
  buttons->addStretch();
  buttons->addWidget(cancel);
  buttons->addWidget(accept);
  layout->addLayout(buttons);
  return accept;
}

}  // namespace cs::ui
