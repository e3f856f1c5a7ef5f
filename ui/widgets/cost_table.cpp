#include "widgets/cost_table.hpp"

#include "core/text.hpp"
#include "style/lettering.hpp"

#include <QHeaderView>
#include <QMenu>
#include <QScopedValueRollback>
#include <QScrollBar>

namespace cs::ui {

namespace {

constexpr int narrowest_name = 170;

}  // namespace

CostTable::CostTable(const QString& name, TableModel::Look look, Kind kind)
    : PlainTable(name), model_(std::move(look)), kind_(kind) {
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

void CostTable::give_way(std::vector<std::string> columns, std::string essential) {
  expendable_ = std::move(columns);
  essential_ = std::move(essential);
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

void CostTable::highlight(std::optional<std::size_t> table_row) {
  const QScopedValueRollback guard(updating_, true);
  if (const std::optional<int> row = table_row ? model_.row_showing(*table_row) : std::nullopt) {
    if (!selectionModel()->isRowSelected(*row)) setCurrentIndex(model_.index(*row, 0));
  } else {
    clearSelection();
  }
}

int CostTable::width_for(int column) {
  const Column& about = model_.table().columns[static_cast<std::size_t>(column)];
  const int least = model_.has_bar(about.name) ? 104 : about.style == Style::duration ? 68 : 0;
  int& width = widths_[about.name];
  const int title_width =
      text_width(font(), model_.headerData(column, Qt::Horizontal, Qt::DisplayRole).toString() + " ▾") + 16;
  return width = std::clamp(std::max({sizeHintForColumn(column), title_width, least}), width,
                            kind_ == Kind::ranking ? 340 : 900);
}

void CostTable::show_columns() {
  const QScopedValueRollback guard(updating_, true);
  const Table& table = model_.table();
  const std::vector<std::size_t> usual = table.shown_columns();
  std::map<int, int> widths;
  int needed = 0;
  for (std::size_t column = 0; column < table.columns.size(); ++column) {
    const auto wanted = wanted_.find(table.columns[column].name);
    if (wanted != wanted_.end() ? !wanted->second : !std::binary_search(usual.begin(), usual.end(), column))
      continue;
    const int width = widths[static_cast<int>(column)] = width_for(static_cast<int>(column));
    if (column <= table.find_column(essential_).value_or(SIZE_MAX))
      needed +=
          column == 0 || table.columns[column].name == flexible_ ? std::min(width, narrowest_name) : width;
  }
  for (const std::string& name : expendable_) {
    const auto place = widths.find(static_cast<int>(table.find_column(name).value_or(table.columns.size())));
    if (needed <= viewport()->width() || wanted_.contains(name) || place == widths.end()) continue;
    needed -= widths.extract(place).mapped();
  }
  for (int column = 0; column < model_.columnCount(); ++column)
    setColumnHidden(column, !widths.contains(column));
  fit_columns({widths.begin(), widths.end()});
}

void CostTable::fit_columns(std::vector<std::pair<int, int>> widths) {
  int spare = viewport()->width();
  for (const auto& [column, width] : widths) spare -= width;
  if (widths.empty()) return;
  const auto named = std::ranges::find_if(widths, [this](const auto& entry) {
    return model_.table().columns[static_cast<std::size_t>(entry.first)].name == flexible_;
  });
  int& flexible = (named != widths.end()    ? *named
                   : kind_ == Kind::ranking ? widths.front()
                                            : widths.back())
                      .second;
  flexible = std::max(flexible + spare, std::min(flexible, narrowest_name));
  for (const auto& [column, width] : widths) {
    const auto dragged = dragged_widths_.find(model_.table().columns[static_cast<std::size_t>(column)].name);
    setColumnWidth(column, dragged == dragged_widths_.end() ? width : dragged->second);
  }
}

void CostTable::resizeEvent(QResizeEvent* event) {
  PlainTable::resizeEvent(event);
  show_columns();
}

void CostTable::offer_columns(QPoint position) {
  QMenu menu(this);
  for (int column = 1; column < model_.columnCount(); ++column) {
    const std::string name = model_.table().columns[static_cast<std::size_t>(column)].name;
    QAction* action = menu.addAction(
        without_mnemonics(model_.headerData(column, Qt::Horizontal, Qt::DisplayRole).toString()));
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
