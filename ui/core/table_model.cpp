#include "core/table_model.hpp"

#include "core/text.hpp"

#include <unordered_map>

namespace cs::ui {
namespace {

bool same_columns(const Table& a, const Table& b) {
  return std::equal(a.columns.begin(), a.columns.end(), b.columns.begin(), b.columns.end(),
                    [](const Column& x, const Column& y) { return x.name == y.name; });
}

bool is_less(const Cell& a, const Cell& b) {
  const std::optional<double> x = number_in(a);
  const std::optional<double> y = number_in(b);
  return x && y && a.index() != b.index() ? *x < *y : a < b;
}

}  // namespace

// A row that matches the filter brings its parents with it.
std::vector<std::size_t> TableModel::arrange_tree(const Table& table) const {
  const std::size_t root = table.rows.size();
  std::vector<std::vector<std::size_t>> children(root + 1);
  std::vector<std::size_t> path;
  std::size_t listed = 0;  // how much of `path` is in `children` already
  for (std::size_t row = 0; row < root; ++row) {
    path.resize(
        std::min(path.size(), static_cast<std::size_t>(number_in(table.at(row, "depth")).value_or(0))));
    listed = std::min(listed, path.size());
    path.push_back(row);
    if (!row_holds(table.columns, table.rows[row], filter_)) continue;
    for (; listed < path.size(); ++listed)
      children[listed == 0 ? root : path[listed - 1]].push_back(path[listed]);
  }
  std::vector<std::size_t> order;
  for (std::vector<std::size_t> waiting{root}; !waiting.empty();) {
    const std::size_t row = waiting.back();
    waiting.pop_back();
    if (row != root) order.push_back(row);
    sort_rows(table, children[row]);
    waiting.insert(waiting.end(), children[row].rbegin(), children[row].rend());
  }
  return order;
}

std::vector<std::size_t> TableModel::arrange(const Table& table) const {
  if (look_.is_tree) return arrange_tree(table);
  std::vector<std::size_t> order;
  for (std::size_t row = 0; row < table.rows.size(); ++row) {
    if (row_holds(table.columns, table.rows[row], filter_)) order.push_back(row);
  }
  sort_rows(table, order);
  return order;
}

void TableModel::sort_rows(const Table& table, std::vector<std::size_t>& order) const {
  if (sort_column_ < 0 || sort_column_ >= std::ssize(table.columns)) return;
  std::stable_sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) {
    const Cell& x = table.rows[a][static_cast<std::size_t>(sort_column_)];
    const Cell& y = table.rows[b][static_cast<std::size_t>(sort_column_)];
    if (is_missing(x) || is_missing(y))
      return !is_missing(x);  // Missing is not small: it comes last either way.
    return sort_order_ == Qt::AscendingOrder ? is_less(x, y) : is_less(y, x);
  });
}

void TableModel::set_table(Table table) {
  std::vector<std::size_t> order = arrange(table);
  const auto rows = static_cast<int>(order.size());
  const auto take = [&] {
    table_ = std::move(table);
    order_ = std::move(order);
    longest_bar_ = 0;
    for (std::size_t row = 0; row < table_.rows.size() && !look_.bar_column.empty(); ++row)
      longest_bar_ = std::max(longest_bar_, bar_length(table_, row).value_or(0));
  };
  if (!same_columns(table, table_)) {
    beginResetModel();
    take();
    rows_ = rows;
    endResetModel();
    return;
  }

  // Rows come and go at the end, and in between every row moves to its new place.
  if (rows > rows_) {
    beginInsertRows({}, rows_, rows - 1);
    rows_ = rows;
    endInsertRows();
  }
  Q_EMIT layoutAboutToBeChanged();
  const QModelIndexList before = persistentIndexList();
  std::vector<std::string> keys;
  for (const QModelIndex& held : before) keys.push_back(key_at(held.row()));
  take();
  std::unordered_map<std::string, int> row_of;
  for (int row = 0; row < rows && !before.isEmpty(); ++row) row_of.try_emplace(key_at(row), row);
  QModelIndexList after;
  for (const std::string& key : keys) {
    const auto found = row_of.find(key);
    after.append(found == row_of.end() ? QModelIndex() : index(found->second, before[after.size()].column()));
  }
  changePersistentIndexList(before, after);
  Q_EMIT layoutChanged();
  if (rows < rows_) {
    beginRemoveRows({}, rows, rows_ - 1);
    rows_ = rows;
    endRemoveRows();
  }
}

void TableModel::set_filter(const QString& filter) {
  filter_ = filter.toStdString();
  set_table(table_);
}

void TableModel::sort(int column, Qt::SortOrder order) {
  sort_column_ = column;
  sort_order_ = order;
  set_table(table_);
}

Table TableModel::visible_table() const {
  Table table(table_.columns);
  for (const std::size_t row : order_) table.add(table_.rows[row]);
  return table;
}

std::optional<std::size_t> TableModel::table_row_at(int row) const {
  return row >= 0 && row < std::ssize(order_) ? std::optional(order_[static_cast<std::size_t>(row)])
                                              : std::nullopt;
}

std::optional<int> TableModel::row_showing(std::size_t table_row) const {
  const auto found = std::find(order_.begin(), order_.end(), table_row);
  return found == order_.end() ? std::nullopt : std::optional(static_cast<int>(found - order_.begin()));
}

const Cell& TableModel::at(int row, std::string_view column) const {
  static const Cell missing;
  const std::optional<std::size_t> table_row = table_row_at(row);
  return table_row ? table_.at(*table_row, column) : missing;
}

QString TableModel::display(int row, std::string_view column) const {
  const std::optional<std::size_t> table_row = table_row_at(row);
  const std::optional<std::size_t> place = table_.find_column(column);
  return table_row && place ? text_of(*table_row, *place) : QString();
}

std::string TableModel::key_at(int row) const {
  if (look_.key_columns.empty())
    return table_.columns.empty() ? "" : plain_text(at(row, table_.columns.front().name));
  std::string key;
  for (const std::string& column : look_.key_columns) key += plain_text(at(row, column)) + '\0';
  return key;
}

std::optional<int> TableModel::row_with_key(std::string_view key) const {
  for (int row = 0; row < rows_; ++row) {
    if (key_at(row) == key) return row;
  }
  return std::nullopt;
}

std::optional<double> TableModel::bar_length(const Table& table, std::size_t row) const {
  const std::optional<double> length = number_in(table.at(row, look_.bar_length_column));
  return std::abs(length.value_or(number_in(table.at(row, look_.bar_column)).value_or(0)));
}

int TableModel::rowCount(const QModelIndex& parent) const { return parent.isValid() ? 0 : rows_; }

int TableModel::columnCount(const QModelIndex& parent) const {
  return parent.isValid() ? 0 : static_cast<int>(table_.columns.size());
}

QString TableModel::text_of(std::size_t row, std::size_t column) const {
  // In the table of scopes, the counters' columns lie between the columns 'line' and 'counted'.
  const bool is_counted = column > table_.find_column("line").value_or(SIZE_MAX) &&
                          column < table_.find_column("counted").value_or(0);
  const bool estimate = number_in(table_.rows[row][column]) &&
                        (is_counted ? number_in(table_.at(row, "coverage")).value_or(1) < 1
                                    : table_.columns[column].style == Style::row_unit &&
                                          table_.at(row, "status") == Cell("estimated"));
  if (const auto* path = std::get_if<std::string>(&table_.rows[row][column]);
      path != nullptr && std::ranges::count(look_.path_columns, table_.columns[column].name) > 0)
    return shown(path->substr(path->rfind('/') + 1));
  return (estimate ? "~ " : "") + QString::fromStdString(table_.display(table_.rows[row], column));
}

TableModel::Emphasis TableModel::emphasis_of(std::size_t row, std::size_t column) const {
  const Cell& cell = table_.rows[row][column];
  if (is_missing(cell)) return Emphasis::faint;
  if (table_.columns[column].name != look_.worst_column)
    return look_.emphasis ? look_.emphasis(table_, row, column) : Emphasis::none;
  constexpr double far = 20;
  const std::optional<double> usual = number_in(table_.at(row, look_.usual_column));
  // A scope of nanoseconds is always far from its worst, so the worst also has to be long.
  return usual && number_in(cell) > std::max(far * *usual, 1.0 * millisecond) ? Emphasis::alarm
                                                                              : Emphasis::none;
}

QVariant TableModel::data(const QModelIndex& index, int role) const {
  const std::optional<std::size_t> row = index.isValid() ? table_row_at(index.row()) : std::nullopt;
  if (!row) return {};
  const auto place = static_cast<std::size_t>(index.column());
  const Column& column = table_.columns[place];
  const Cell& cell = table_.rows[*row][place];
  switch (role) {
    case Qt::DisplayRole: return text_of(*row, place);
    case Qt::TextAlignmentRole: return headerData(index.column(), Qt::Horizontal, role);
    case Qt::ToolTipRole: {
      QString text =
          shown(plain_text(cell)) + (column.name.ends_with("_ns") && !is_missing(cell) ? " ns" : "");
      if (place == 0 && !is_missing(table_.at(*row, "file")))
        text += "\n" + shown(plain_text(table_.at(*row, "file")) + ":" + plain_text(table_.at(*row, "line")));
      return as_tooltip(text);
    }
    case faint_role: return emphasis_of(*row, place) == Emphasis::faint;
    case indent_role:
      return look_.is_tree && place == 0
                 ? static_cast<int>(std::min(number_in(table_.at(*row, "depth")).value_or(0), 24.0))
                 : 0;
    case bar_role:
      if (std::ranges::count(look_.share_columns, column.name) > 0) return number_in(cell).value_or(0);
      return column.name == look_.bar_column && longest_bar_ > 0
                 ? QVariant(bar_length(table_, *row).value_or(0) / longest_bar_)
                 : QVariant();
    case good_role: return emphasis_of(*row, place) == Emphasis::good;
    case alarm_role: return emphasis_of(*row, place) == Emphasis::alarm;
    default: return {};
  }
}

QVariant TableModel::headerData(int section, Qt::Orientation orientation, int role) const {
  if (orientation != Qt::Horizontal || section < 0 || section >= columnCount()) return {};
  const Column& column = table_.columns[static_cast<std::size_t>(section)];
  switch (role) {
    case Qt::DisplayRole: return shown(column.title.empty() ? column.name : column.title);
    case Qt::ToolTipRole: return as_tooltip(shown(column.name));
    case Qt::TextAlignmentRole:
      return static_cast<int>(Qt::AlignVCenter |
                              (column.style == Style::text ? Qt::AlignLeft : Qt::AlignRight));
    default: return {};
  }
}

}  // namespace cs::ui
