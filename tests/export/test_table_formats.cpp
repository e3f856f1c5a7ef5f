#include "export/table_formats.hpp"
#include "support/sandbox.hpp"

#include <sstream>

using namespace cs;
using namespace cs::test;
using exporting::Format;

class TestTableFormats : public QObject {
  Q_OBJECT

  static QString write(Format format, std::vector<Row> rows) {
    Table table({{"name", Style::text, "Name"}, {"max_ns", Style::duration, "Worst"}});
    table.rows = std::move(rows);
    std::ostringstream out;
    exporting::write_table(table, format, out);
    return QString::fromStdString(out.str());
  }

 private Q_SLOTS:
  void csv_quotes_text_and_leaves_missing_cells_empty() {
    QCOMPARE(write(Format::csv, {{"a,\"b\"\nc", {}}, {"n", std::int64_t{9'007'199'254'740'993}}}),
             "name,max_ns\r\n\"a,\"\"b\"\"\nc\",\r\nn,9007199254740993\r\n");
  }

  void csv_keeps_a_spreadsheet_from_running_text_but_not_from_reading_negative_numbers() {
    QCOMPARE(write(Format::csv, {{"=1", -1.5}, {"+1", {}}, {"-1", {}}, {"@a", {}}, {"\ta", {}}, {"\ra", {}}}),
             "name,max_ns\r\n'=1,-1.5\r\n'+1,\r\n'-1,\r\n'@a,\r\n'\ta,\r\n\"'\ra\",\r\n");
  }

  void json_has_null_for_missing_and_every_digit_of_an_integer() {
    const QString json =
        write(Format::json, {{"\"\\\n\033é", {}}, {"n", std::int64_t{9'007'199'254'740'993}}});
    const Rows rows = parse_rows(json);
    QCOMPARE(rows[0]["name"], "\"\\\n\033é");
    QVERIFY(rows[0]["max_ns"].isNull());
    CHECK_CONTAINS(json, "9007199254740993");
    QCOMPARE(write(Format::json, {}), "[]\n");
  }

  void json_has_a_row_on_each_line_and_is_utf8_whatever_the_text() {
    QCOMPARE(write(Format::json, {{"a\xFF\xC3", 0.1}, {"b", 2.0}}),
             "[\n"
             R"({"name":"a\\xff\\xc3","max_ns":0.1},)"
             "\n"
             R"({"name":"b","max_ns":2})"
             "\n]\n");
  }

  void text_lines_up_wide_characters_and_escapes_controls() {
    QCOMPARE(write(Format::text, {{"推論", std::int64_t{41'234}}, {"\033c", {}}}),
             "Name     Worst\n推論   41.2 µs\n\\x1bc        –\n");
  }
};

QTEST_GUILESS_MAIN(TestTableFormats)
#include "test_table_formats.moc"
