// The one table type behind the dashboard's views, the text report, CSV and JSON.
#pragma once

#include "model/records.hpp"

#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace cs {

// Missing, an integer, a finite number, or text.
using Cell = std::variant<std::monostate, std::int64_t, double, std::string>;
using Row = std::vector<Cell>;

template <typename T>
Cell cell(const std::optional<T>& value) {
  return value ? Cell(*value) : Cell();
}

// Makes an integer of a whole number, and a missing cell of one that is not finite.
Cell cell(const std::optional<Number>& value);

inline Cell cell_unless_empty(const std::string& text) { return text.empty() ? Cell() : Cell(text); }

inline bool is_missing(const Cell& cell) { return std::holds_alternative<std::monostate>(cell); }
std::optional<double> number_in(const Cell& cell);

// How people read a column. Programs get the plain values.
enum class Style : std::uint8_t {
  text,
  exact,         // every digit: an id, a line
  amount,        // 1.38 M
  duration,      // 41.2 µs
  microseconds,  // 41.200, for columns that are read downwards
  time,          // 1:29.765
  share,         // 62%
  change,        // +3.1%
  row_unit,      // as the row's "unit" cell says
};

struct Column {
  std::string name;
  Style style = Style::text;
  std::string title;       // the heading that people see; empty to hide the column from them
  bool when_used = false;  // people see it only if some row has a value other than 0
};

// Takes a table row by row, so that a long one is never in memory whole.
class RowSink {
 public:
  RowSink() = default;
  virtual ~RowSink() = default;
  virtual void begin(std::vector<Column> columns) = 0;
  virtual void add(Row row) = 0;
  virtual void finish() {}

 protected:
  RowSink(const RowSink&) = default;
  RowSink(RowSink&&) = default;
  RowSink& operator=(const RowSink&) = default;
  RowSink& operator=(RowSink&&) = default;
};

struct Table final : RowSink {
  std::vector<Column> columns;
  std::vector<Row> rows;

  Table() = default;
  explicit Table(std::vector<Column> header) : columns(std::move(header)) {}

  void begin(std::vector<Column> header) override { columns = std::move(header); }
  void add(Row row) override { rows.push_back(std::move(row)); }

  [[nodiscard]] std::optional<std::size_t> find_column(std::string_view name) const;
  // Returns a missing cell if there is no such column.
  [[nodiscard]] const Cell& at(std::size_t row, std::string_view column) const;

  void write_to(RowSink& sink) const;

  // The columns that people should see.
  [[nodiscard]] std::vector<std::size_t> shown_columns() const;

  // A cell as people read it.
  [[nodiscard]] std::string display(const Row& row, std::size_t column) const;
};

// Whether any text that people see in the row contains `filter`, ignoring case. An empty filter matches every
// row.
bool row_holds(std::span<const Column> columns, const Row& row, std::string_view filter);

// Writes a cell with every digit, whatever the locale. A missing cell gives an empty text.
std::string plain_text(const Cell& cell);

}  // namespace cs
