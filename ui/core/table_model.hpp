// A Table for Qt's views, sorted and filtered. New figures leave each row's selection with that row.
#pragma once

#include "model/table.hpp"

#include <QAbstractTableModel>

#include <functional>

namespace cs::ui {

class TableModel : public QAbstractTableModel {
  Q_OBJECT

 public:
  enum Role : std::uint16_t {
    bar_role = Qt::UserRole,  // from 0 to 1, for a cell that has a cost bar
    alarm_role,               // true for a worst case that is far from the usual
    faint_role,               // true for what is missing
    indent_role,              // how deep a name is in its tree
    good_role,                // true for a change for the better
  };

  enum class Emphasis : std::uint8_t { none, faint, alarm, good };

  struct Look {
    std::vector<std::string> key_columns{};  // tell rows apart; the first column if there are none
    std::string bar_column{};
    std::string bar_length_column{};  // the column that gives the bar's length, if it is another
    std::string worst_column{};
    std::string usual_column{};
    bool is_tree = false;  // with a column `depth`; children then stay under their parents
    std::function<Emphasis(const Table&, std::size_t row, std::size_t column)>
        emphasis{};                            // for cells that have a meaning of their own
    std::vector<std::string> share_columns{};  // each has a bar that fills its cell at 1
    std::vector<std::string> path_columns{};   // each shows a path without its folders
  };

  explicit TableModel(Look look, QObject* parent = nullptr)
      : QAbstractTableModel(parent), look_(std::move(look)) {}

  void set_table(Table table);
  // Keeps the rows that have `filter` in any text cell.
  void set_filter(const QString& filter);
  // A column of -1 gives the table's own order.
  void sort(int column, Qt::SortOrder order) override;

  [[nodiscard]] bool has_bar(const std::string& column) const {
    return column == look_.bar_column || std::ranges::count(look_.share_columns, column) > 0;
  }
  [[nodiscard]] const Table& table() const { return table_; }
  // The rows as they are shown, with every column.
  [[nodiscard]] Table visible_table() const;
  // Sorting and filtering move the rows. These two translate between the places shown and those in `table()`.
  [[nodiscard]] std::optional<std::size_t> table_row_at(int row) const;
  [[nodiscard]] std::optional<int> row_showing(std::size_t table_row) const;
  [[nodiscard]] const Cell& at(int row, std::string_view column) const;
  [[nodiscard]] QString display(int row, std::string_view column) const;
  [[nodiscard]] std::string key_at(int row) const;
  [[nodiscard]] std::optional<int> row_with_key(std::string_view key) const;

  [[nodiscard]] int rowCount(const QModelIndex& parent = {}) const override;
  [[nodiscard]] int columnCount(const QModelIndex& parent = {}) const override;
  [[nodiscard]] QVariant data(const QModelIndex& index, int role) const override;
  [[nodiscard]] QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

 private:
  [[nodiscard]] std::vector<std::size_t> arrange(const Table& table) const;
  [[nodiscard]] std::vector<std::size_t> arrange_tree(const Table& table) const;
  void sort_rows(const Table& table, std::vector<std::size_t>& order) const;
  [[nodiscard]] std::optional<double> bar_length(const Table& table, std::size_t row) const;
  [[nodiscard]] Emphasis emphasis_of(std::size_t row, std::size_t column) const;
  [[nodiscard]] QString text_of(std::size_t row, std::size_t column) const;

  Look look_;
  Table table_;
  std::vector<std::size_t> order_;
  int rows_ = 0;  // differs from the size of `order_` only in the middle of a change
  double longest_bar_ = 0;
  std::string filter_;
  int sort_column_ = -1;
  Qt::SortOrder sort_order_ = Qt::AscendingOrder;
};

}  // namespace cs::ui
