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
  write_key(key);
  writer_.StartObject();
}

void JsonLines::add_text(std::string_view key, std::string_view text) {
  write_key(key);
  // A query in SQL can return any bytes, and JSON has to be UTF-8.
  const std::string valid = to_valid_utf8(text);
  writer_.String(valid.data(), static_cast<rapidjson::SizeType>(valid.size()));
}

void JsonLines::add_integer(std::string_view key, std::int64_t value) {
  write_key(key);
  writer_.Int64(value);
}

void JsonLines::add_json(std::string_view key, std::string_view json) {
  write_key(key);
  writer_.RawValue(json.data(), json.size(), rapidjson::kObjectType);
}

void JsonLines::add_cell(std::string_view key, const Cell& value) {
  if (const auto* text = std::get_if<std::string>(&value)) return add_text(key, *text);
  // A number has the same digits as in CSV.
  if (std::isfinite(number_in(value).value_or(NAN))) return add_json(key, plain_text(value));
  write_key(key);
  writer_.Null();
}

void JsonLines::finish() { write_checked(out_, empty_ ? "[]" : "\n]"); }

void JsonLines::write_key(std::string_view key) {
  writer_.Key(key.data(), static_cast<rapidjson::SizeType>(key.size()));
}

}  // namespace cs::exporting
