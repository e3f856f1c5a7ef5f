// Tables as text for people, and as CSV or JSON for programs.
#pragma once

#include "model/table.hpp"

#include <memory>
#include <ostream>

namespace cs::exporting {

enum class Format : std::uint8_t { text, csv, json };

// Throws Error.
Format parse_format(std::string_view name);

// `out` outlives the sink. The sink throws Error if `out` fails.
std::unique_ptr<RowSink> make_sink(Format format, std::ostream& out);

void write_table(const Table& table, Format format, std::ostream& out);

std::unique_ptr<RowSink> make_text_sink(std::ostream& out);
std::unique_ptr<RowSink> make_csv_sink(std::ostream& out, char separator = ',');
std::unique_ptr<RowSink> make_json_sink(std::ostream& out);

// Throws Error if `out` has failed.
void write_checked(std::ostream& out, std::string_view text);
void flush_checked(std::ostream& out);

}  // namespace cs::exporting
