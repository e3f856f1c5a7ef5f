// A table as a JSON array, with an object for each row.
#include "base/text.hpp"
#include "export/json_lines.hpp"
#include "export/table_formats.hpp"

namespace cs::exporting {
namespace {

class JsonSink final : public RowSink {
 public:
  explicit JsonSink(std::ostream& out) : out_(out), json_(out) {}

  void begin(std::vector<Column> columns) override {
    for (const Column& column : columns) keys_.push_back(to_valid_utf8(column.name));
  }

  void add(Row row) override {
    json_.begin_line();
    for (std::size_t column = 0; column < row.size(); ++column) json_.add_cell(keys_.at(column), row[column]);
    json_.end_line();
  }

  void finish() override {
    json_.finish();
    write_checked(out_, "\n");
    flush_checked(out_);
  }

 private:
  std::ostream& out_;
  JsonLines json_;
  std::vector<std::string> keys_;
};

}  // namespace

std::unique_ptr<RowSink> make_json_sink(std::ostream& out) { return std::make_unique<JsonSink>(out); }

}  // namespace cs::exporting
