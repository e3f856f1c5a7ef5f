#include "export/table_formats.hpp"

#include "base/error.hpp"

namespace cs::exporting {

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
  if (!out.write(text.data(), std::ssize(text)))
    throw Error("cannot write the output: {}", describe_errno(errno));
}

void flush_checked(std::ostream& out) {
  if (!out.flush()) throw Error("cannot write the output: {}", describe_errno(errno));
}

}  // namespace cs::exporting
