#include "widgets/cost_table.hpp"

#include <QHeaderView>
#include <QMenu>
#include <QScopedValueRollback>
#include <QScrollBar>

namespace cs::ui {

CostTable::CostTable(const QString& name, TableModel::Look look, Kind kind)
    : PlainTable(name), model_(look), kind_(kind), bar_column_(std::move(look.bar_column)) {
  setModel(&model_);
  setAutoScroll(false);
  QHeaderView* header = horizontalHeader();
  header->setSortIndicator(-1, Qt::DescendingOrder);
  header->setSortIndicatorClearable(true);
  header->setContextMenuPolicy(Qt::CustomContextMenu);
  setSortingEnabled(true);
  connect(header, &QWidget::customContextMenuRequested, this, &CostTable::offer_columns);
  connect(header, &QHeaderView::sectionResized, this, [this](int column, int, int width) {
    if (!updating_ && width > 0)
      dragged_widths_[model_.table().columns.at(static_cast<std::size_t>(column)).name] = width;
  });
  connect(selectionModel(), &QItemSelectionModel::selectionChanged, this,
          [this](const QItemSelection& selected) {
            if (updating_ || selected.isEmpty()) return;
            const int row = selected.front().top();
            scrollTo(model_.index(row, std::max(columnAt(0), 0)));
            Q_EMIT row_chosen(row);
          });
}

void CostTable::hide_by_default(std::vector<std::string> columns) {
  for (std::string& column : columns) wanted_[std::move(column)] = false;
}

void CostTable::show_table(Table table) {
  const QScopedValueRollback guard(updating_, true);
  QScrollBar* scroll = verticalScrollBar();
  const int position = scroll->value();
  const bool at_end = position == scroll->maximum();
  const std::string top_key = model_.key_at(rowAt(0));
  model_.set_table(std::move(table));
  show_columns();
  updateGeometries();
  if (kind_ != Kind::log || horizontalHeader()->sortIndicatorSection() >= 0) {
    scroll->setValue(position);
  } else {
    scroll->setValue(at_end ? scroll->maximum() : model_.row_with_key(top_key).value_or(0));
  }
}

void CostTable::mark(const std::optional<std::string>& key) {
  const QScopedValueRollback guard(updating_, true);
  if (const std::optional<int> row = key ? model_.row_with_key(*key) : std::nullopt) {
    if (!selectionModel()->isRowSelected(*row)) setCurrentIndex(model_.index(*row, 0));
  } else {
    clearSelection();
  }
}

void CostTable::show_columns() {
  const Table& table = model_.table();
  const std::vector<std::size_t> usual = table.shown_columns();
  for (std::size_t column = 0; column < table.columns.size(); ++column) {
    const auto wanted = wanted_.find(table.columns[column].name);
    setColumnHidden(static_cast<int>(column), wanted != wanted_.end()
                                                  ? !wanted->second
                                                  : !std::binary_search(usual.begin(), usual.end(), column));
  }
  fit_columns();
}

void CostTable::fit_columns() {
  const QScopedValueRollback guard(updating_, true);
  std::vector<std::pair<int, int>> widths;
  int spare = viewport()->width();
  for (int column = 0; column < model_.columnCount(); ++column) {
    if (isColumnHidden(column)) continue;
    const Column& about = model_.table().columns[static_cast<std::size_t>(column)];
    const int least = about.name == bar_column_ ? 112 : about.style == Style::duration ? 70 : 0;
    int& width = widths_[about.name];
    width =
        std::clamp(std::max({sizeHintForColumn(column), horizontalHeader()->sectionSizeHint(column), least}),
                   width, kind_ == Kind::ranking ? 340 : 900);
    widths.emplace_back(column, width);
    spare -= width;
  }
  if (widths.empty()) return;
  int& flexible = (kind_ == Kind::ranking ? widths.front() : widths.back()).second;
  flexible = std::max(flexible + spare, std::min(flexible, 150));
  for (const auto& [column, width] : widths) {
    const auto dragged = dragged_widths_.find(model_.table().columns[static_cast<std::size_t>(column)].name);
    setColumnWidth(column, dragged == dragged_widths_.end() ? width : dragged->second);
  }
}

void CostTable::resizeEvent(QResizeEvent* event) {
  PlainTable::resizeEvent(event);
  fit_columns();
}

void CostTable::offer_columns(QPoint position) {
  QMenu menu(this);
  for (int column = 1; column < model_.columnCount(); ++column) {
    const std::string name = model_.table().columns[static_cast<std::size_t>(column)].name;
    QAction* action = menu.addAction(
        model_.headerData(column, Qt::Horizontal, Qt::DisplayRole).toString().replace("&", "&&"));
    action->setCheckable(true);
    action->setChecked(!isColumnHidden(column));
    connect(action, &QAction::toggled, this, [this, name](bool on) {
      const QScopedValueRollback guard(updating_, true);
      wanted_[name] = on;
      show_columns();
    });
  }
  menu.exec(horizontalHeader()->mapToGlobal(position));
}

}  // namespace cs::ui
