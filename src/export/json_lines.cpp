#include "export/json_lines.hpp"

#include "base/text.hpp"
#include "export/table_formats.hpp"

#include <cmath>
#include <utility>

namespace cs::exporting {

void JsonLines::begin_line() {
  line_.Clear();
  writer_.Reset(line_);
  writer_.StartObject();
}

void JsonLines::end_line() {
  writer_.EndObject();
  write_checked(out_, std::exchange(empty_, false) ? "[\n" : ",\n");
  write_checked(out_, {line_.GetString(), line_.GetSize()});
}

void JsonLines::begin_object(std::string_view key) {
  write_string(key);
  writer_.StartObject();
}

void JsonLines::add_text(std::string_view key, std::string_view text) {
  write_string(key);
  write_string(text);
}

void JsonLines::add_integer(std::string_view key, std::int64_t value) {
  write_string(key);
  writer_.Int64(value);
}

void JsonLines::add_number(std::string_view key, std::string_view digits) {
  write_string(key);
  writer_.RawValue(digits.data(), digits.size(), rapidjson::kNumberType);
}

void JsonLines::add_cell(std::string_view key, const Cell& value) {
  if (const auto* text = std::get_if<std::string>(&value)) return add_text(key, *text);
  // A number has the same digits as in CSV.
  if (std::isfinite(number_in(value).value_or(NAN))) return add_number(key, plain_text(value));
  write_string(key);
  writer_.Null();
}

void JsonLines::finish() { write_checked(out_, empty_ ? "[]" : "\n]"); }

// A query in SQL can return any bytes, and JSON has to be UTF-8.
void JsonLines::write_string(std::string_view text) {
  const std::string valid = to_valid_utf8(text);
  writer_.String(valid.data(), static_cast<rapidjson::SizeType>(valid.size()));
}

}  // namespace cs::exporting
