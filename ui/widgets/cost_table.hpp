// One table of the dashboard, which holds still while its figures change.
#pragma once

#include "core/table_model.hpp"
#include "widgets/plain_table.hpp"

namespace cs::ui {

class CostTable : public PlainTable {
  Q_OBJECT

 public:
  enum class Kind : std::uint8_t {
    ranking,  // its first column takes the spare room
    listing,  // its last column does
    log,      // a listing that stays at its end, or with the row at its top, as rows come and go
  };

  CostTable(const QString& name, TableModel::Look look, Kind kind);

  TableModel& rows() { return model_; }
  void show_table(Table table);
  // Selects a row of the model's table, or none, without emitting `row_chosen`.
  void highlight(std::optional<std::size_t> table_row);
  // Lets the columns become narrower again, for rows that have nothing to do with those before.
  void forget_widths() { widths_.clear(); }
  void hide_by_default(std::vector<std::string> columns);
  // `columns` are hidden, in their order, for as long as the columns up to `essential` do not fit.
  void give_way(std::vector<std::string> columns, std::string essential);
  // This column takes the spare room, in place of the first or the last.
  void give_room_to(std::string column) { flexible_ = std::move(column); }

 Q_SIGNALS:
  void row_chosen(int row);

 protected:
  void resizeEvent(QResizeEvent* event) override;

 private:
  void show_columns();
  [[nodiscard]] int width_for(int column);
  void fit_columns(std::vector<std::pair<int, int>> widths);
  void offer_columns(QPoint position);

  TableModel model_;
  Kind kind_;
  std::string flexible_;
  std::vector<std::string> expendable_;
  std::string essential_;
  std::map<std::string, bool> wanted_;  // the columns that are shown or hidden against the default
  std::map<std::string, int> widths_;   // they only grow, so that columns do not twitch
  std::map<std::string, int> dragged_widths_;
  bool updating_ = false;
};

}  // namespace cs::ui
