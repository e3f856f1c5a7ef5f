// The rows of a CSV file of rocprof's, as it wrote them or as a spreadsheet saved them.
#pragma once

#include "import/imported_session.hpp"
#include "import/input.hpp"
#include "import/rocprof/rocprof_columns.hpp"

#include <deque>

namespace cs::importing {

class RocprofRows {
 public:
  struct Row {
    std::vector<std::string> fields;  // as many as there are titles
    std::int64_t line = 0;
  };

  // What costs only its own row.
  struct Damage : Error {
    using Error::Error;
  };

  // Reads the header, and some rows ahead. Throws Error if the file is only a summary.
  RocprofRows(Input& input, ImportedSession& session);

  [[nodiscard]] const RocprofColumns& columns() const { return columns_; }
  // The rows that were read ahead to learn the file's habits, and that `next` has not yet given.
  [[nodiscard]] const std::deque<Row>& ahead() const { return ahead_; }
  std::optional<Row> next();

  // Counts a row as a loss.
  void reject(const Row& row, std::string_view problem);
  // Throws Error if no more rows were sound than damaged, since the file's layout is then in doubt.
  void check_damage() const;

  // Empty if the file has no such column.
  [[nodiscard]] std::string_view text(const Row& row, RocprofColumns::Role role) const;
  // Empty if the cell says that there is no value. Throws Damage if it is not a number, and Error if it
  // could be two.
  [[nodiscard]] std::optional<Number> number(const Row& row, std::size_t column) const;
  [[nodiscard]] bool holds_text(const Row& row, std::size_t column) const;
  // Like `number`, for a time or an id. It also throws Damage if a spreadsheet has rounded the value.
  [[nodiscard]] std::optional<std::int64_t> integer(const Row& row, RocprofColumns::Role role) const;
  // Whether the cell is a long number that a spreadsheet has shown as 2.0014E+15, and saved so.
  [[nodiscard]] bool is_rounded(const Row& row, std::size_t column) const;

 private:
  void read_header();
  [[noreturn]] void refuse_totals() const;
  std::optional<Row> read_row();
  void learn_decimal_separator();
  [[nodiscard]] bool times_contradict_the_separator() const;
  [[nodiscard]] std::string describe(const Row& row, std::size_t column, std::string_view problem) const;

  Input& input_;
  ImportedSession& session_;
  RocprofColumns columns_;
  std::deque<Row> ahead_;
  std::optional<char> decimal_separator_;
  bool has_mixed_separators_ = false;  // the decimal separator also groups the digits of times
  std::int64_t rows_ = 0;
  std::int64_t damaged_rows_ = 0;
  std::pair<std::int64_t, std::string> first_damage_;  // its line, and what is wrong
};

}  // namespace cs::importing
