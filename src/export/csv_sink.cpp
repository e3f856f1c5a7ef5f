// A table as CSV, by RFC 4180.
#include "export/table_formats.hpp"

namespace cs::exporting {
namespace {

void append_text(std::string& line, std::string_view text, char separator) {
  const bool quoted = text.find_first_of("\"\r\n") != std::string_view::npos ||
                      text.find(separator) != std::string_view::npos;
  if (quoted) line += '"';
  // A spreadsheet would take these for the start of a formula.
  if (text.find_first_of("=+-@\t\r") == 0) line += '\'';
  for (const char character : text) line.append(character == '"' ? 2 : 1, character);
  if (quoted) line += '"';
}

class CsvSink final : public RowSink {
 public:
  CsvSink(std::ostream& out, char separator) : out_(out), separator_(separator) {}

  void begin(std::vector<Column> columns) override {
    Row header;
    for (Column& column : columns) header.emplace_back(std::move(column.name));
    add(std::move(header));
  }

  void add(Row row) override {
    line_.clear();
    for (const Cell& cell : row) {
      if (&cell != row.data()) line_ += separator_;
      if (const auto* text = std::get_if<std::string>(&cell)) {
        append_text(line_, *text, separator_);
      } else {
        line_ += plain_text(cell);
      }
    }
    if (line_.empty()) line_ = "\"\"";  // Readers skip an empty line.
    write_checked(out_, line_ += "\r\n");
  }

  void finish() override { flush_checked(out_); }

 private:
  std::ostream& out_;
  char separator_;
  std::string line_;
};

}  // namespace

std::unique_ptr<RowSink> make_csv_sink(std::ostream& out, char separator) {
  return std::make_unique<CsvSink>(out, separator);
}

}  // namespace cs::exporting
