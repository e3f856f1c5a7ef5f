#include "export/table_formats.hpp"

#include "base/error.hpp"

#include <filesystem>

namespace cs::exporting {
namespace {

// Any other stream that can fail throws an error of its own. The shell may have pointed this one at a file.
Error failure_of_standard_output() {
  const std::string cause = describe_errno(errno);
  std::error_code ignored;
  const std::filesystem::path file = std::filesystem::read_symlink("/proc/self/fd/1", ignored);
  return file.is_absolute() ? Error("cannot write '{}': {}", file.string(), cause)
                            : Error("cannot write to standard output: {}", cause);
}

}  // namespace

Format parse_format(std::string_view name) {
  if (name == "text") return Format::text;
  if (name == "csv") return Format::csv;
  if (name == "json") return Format::json;
  throw Error("there is no format named '{}'; the formats are text, csv and json", name);
}

std::unique_ptr<RowSink> make_sink(Format format, std::ostream& out) {
  return format == Format::text  ? make_text_sink(out)
         : format == Format::csv ? make_csv_sink(out)
                                 : make_json_sink(out);
}

void write_table(const Table& table, Format format, std::ostream& out) {
  table.write_to(*make_sink(format, out));
}

void write_checked(std::ostream& out, std::string_view text) {
  if (!out.write(text.data(), std::ssize(text))) throw failure_of_standard_output();
}

void flush_checked(std::ostream& out) {
  if (!out.flush()) throw failure_of_standard_output();
}

}  // namespace cs::exporting
