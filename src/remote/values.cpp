#include "remote/values.hpp"

namespace cs::remote {

using store::ValueType;

void write_column(ByteWriter& writer, const store::Query& row, int column) {
  const ValueType type = row.type(column);
  writer.natural(static_cast<std::uint64_t>(type));
  if (type == ValueType::integer) return writer.integer(row.integer(column));
  if (type == ValueType::real) return writer.real(row.real(column));
  if (type == ValueType::null) return;
  const ByteView bytes = row.blob(column);
  writer.natural(bytes.size());
  writer.raw(bytes);
}

void write_value(ByteWriter& writer, const Value& value) {
  writer.natural(value.index());
  if (const auto* whole = std::get_if<std::int64_t>(&value)) writer.integer(*whole);
  if (const auto* real = std::get_if<double>(&value)) writer.real(*real);
  if (const auto* text = std::get_if<std::string>(&value)) write_text(writer, *text);
  if (const auto* blob = std::get_if<Bytes>(&value)) {
    writer.natural(blob->size());
    writer.raw(*blob);
  }
}

Value read_value(ByteReader& reader) {
  switch (static_cast<ValueType>(reader.natural_up_to(static_cast<std::uint64_t>(ValueType::blob)))) {
    case ValueType::integer: return reader.integer();
    case ValueType::real: return reader.real();
    case ValueType::text: return read_text(reader);
    case ValueType::blob: {
      const ByteView bytes = reader.raw(reader.length());
      return Bytes(bytes.begin(), bytes.end());
    }
    default: return {};
  }
}

void write_values(ByteWriter& writer, const std::vector<Value>& values) {
  for (const Value& value : values) write_value(writer, value);
}

std::vector<Value> read_values(ByteReader& reader, std::size_t count) {
  std::vector<Value> values(count);
  for (Value& value : values) value = read_value(reader);
  return values;
}

std::vector<Value> values_of(const store::Query& row, int first_column, std::size_t count) {
  ByteWriter writer;
  for (std::size_t place = 0; place < count; ++place)
    write_column(writer, row, first_column + static_cast<int>(place));
  ByteReader reader(writer.bytes());
  return read_values(reader, count);
}

}  // namespace cs::remote
