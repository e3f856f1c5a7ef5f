// SQLite's values, as bytes.
#pragma once

#include "remote/message.hpp"

namespace cs::remote {

using store::Value;

void write_value(ByteWriter& writer, const Value& value);
// This gives the same bytes, with no copy of a text or a blob on the way.
void write_column(ByteWriter& writer, const store::Query& row, int column);
Value read_value(ByteReader& reader);

void write_values(ByteWriter& writer, const std::vector<Value>& values);
std::vector<Value> read_values(ByteReader& reader, std::size_t count);
std::vector<Value> values_of(const store::Query& row, int first_column, std::size_t count);

}  // namespace cs::remote
