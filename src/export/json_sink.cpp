// An array of objects, one to a line.
#include "base/text.hpp"
#include "export/table_formats.hpp"

#include <fmt/format.h>

#include <cmath>
#include <utility>

namespace cs::exporting {
namespace {

class JsonSink final : public RowSink {
 public:
  explicit JsonSink(std::ostream& out) : out_(out) {}

  void begin(std::vector<Column> columns) override {
    for (const Column& column : columns) {
      std::string& key = keys_.emplace_back(keys_.empty() ? "" : ", ");
      append_json_string(key, column.name);
      key += ": ";
    }
  }

  void add(Row row) override {
    line_ = std::exchange(first_, false) ? "[\n  {" : ",\n  {";
    for (std::size_t column = 0; column < row.size(); ++column) {
      line_ += keys_.at(column);
      if (const auto* text = std::get_if<std::string>(&row[column])) {
        append_json_string(line_, *text);
      } else {
        line_ += std::isfinite(number_in(row[column]).value_or(NAN)) ? plain_text(row[column]) : "null";
      }
    }
    write_checked(out_, line_ += '}');
  }

  void finish() override {
    write_checked(out_, first_ ? "[]\n" : "\n]\n");
    flush_checked(out_);
  }

 private:
  std::ostream& out_;
  std::vector<std::string> keys_;
  std::string line_;
  bool first_ = true;
};

}  // namespace

void append_json_string(std::string& json, std::string_view text) {
  json += '"';
  for (const char character : to_valid_utf8(text)) {
    const auto byte = static_cast<unsigned char>(character);
    if (byte < 0x20 || byte == 0x7F) {
      json += fmt::format("\\u{:04x}", byte);
      continue;
    }
    if (character == '"' || character == '\\') json += '\\';
    json += character;
  }
  json += '"';
}

std::unique_ptr<RowSink> make_json_sink(std::ostream& out) { return std::make_unique<JsonSink>(out); }

}  // namespace cs::exporting
