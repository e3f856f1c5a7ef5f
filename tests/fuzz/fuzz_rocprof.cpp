// The headers, cells and numbers of rocprof's CSV: any text gives sound ones, or none.
#include "base/text.hpp"
#include "import/csv_fields.hpp"
#include "import/numbers.hpp"
#include "import/rocprof/rocprof_columns.hpp"
#include "import/rocprof/spreadsheet_numbers.hpp"

#include <algorithm>
#include <cmath>

namespace {

using namespace cs::importing;

void check_number(const std::string& text) {
  const std::optional<char> decimal = decimal_separator_shown_by(text);
  if (!decimal) return;
  const std::optional<cs::Number> value = parse_plain(to_plain(text, *decimal).value());
  if (has_ambiguous_separator(text) || !value || !std::isfinite(*value)) std::abort();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  std::string separator = ",";
  std::vector<std::string> fields;
  for (const std::string_view line : cs::split({reinterpret_cast<const char*>(data), size}, '\n')) {
    if (const std::optional<RocprofColumns> columns = parse_rocprof_header(line)) {
      separator = columns->separator;
      for (const RocprofColumns::Other& other : columns->others) {
        if (other.column >= columns->titles.size()) std::abort();
      }
    }
    if (split_fields(line, separator, fields)) std::for_each(fields.begin(), fields.end(), check_number);
  }
  return 0;
}
