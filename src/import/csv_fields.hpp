// The cells of a line of CSV, as perf, rocprof and spreadsheets write it.
#pragma once

#include <string>
#include <vector>

namespace cs::importing {

// Splits a line as RFC 4180 does, trims each field, and drops the empty ones at the end. Returns false if a
// quote is left open.
bool split_fields(std::string_view line, std::string_view separator, std::vector<std::string>& fields);

// Whether the line has nothing but spaces, quotes and the usual separators, as a spreadsheet's empty row
// does.
bool is_blank_row(std::string_view line);

}  // namespace cs::importing
