// A session that a release wrote gives the rows that the release itself printed for it.
#include "support/imports.hpp"

#include <QJsonDocument>
#include <QRegularExpression>

using namespace cs::test;

class TestSessions : public QObject {
  Q_OBJECT

  static QDir kept_sessions() { return {BUILD_DIR "/tests/releases/release-1/sessions"}; }

  // A later release may add columns, but every earlier one keeps its values.
  static QString first_difference(const QJsonArray& expected, const Rows& found) {
    if (expected.size() != found.size())
      return QString("%1 rows, not %2").arg(found.size()).arg(expected.size());
    for (qsizetype index = 0; index < found.size(); ++index) {
      const QJsonObject row = expected[index].toObject();
      for (const QString& column : row.keys()) {
        if (found[index][column] != row[column])
          return QString("row %1 has %2 = '%3', not '%4'")
              .arg(QString::number(index), column, found[index][column].toVariant().toString(),
                   row[column].toVariant().toString());
      }
    }
    return "";
  }

  // The first release's SQL gave durations for an import that had none, where its tables rightly gave none.
  static QJsonArray without_durations(const QJsonArray& rows, const QString& sql) {
    if (!sql.contains(QRegularExpression("FROM (calls|scope_stats|worst_calls)"))) return rows;
    if (sql.contains("worst_calls"))
      return sql.contains("count(*)") ? QJsonArray{QJsonObject{{"count(*)", 0}}} : QJsonArray();
    QJsonArray corrected;
    for (const auto& entry : rows) {
      QJsonObject row = entry.toObject();
      for (const char* column :
           {"duration_ns", "self_ns", "total_ns", "busy_ns", "mean_ns", "min_ns", "max_ns"}) {
        if (row.contains(column)) row[column] = QJsonValue::Null;
      }
      corrected.append(row);
    }
    return corrected;
  }

  static void copy_into(const Sandbox& box, const QString& name) {
    const QDir kept = kept_sessions().filePath(name);
    for (const QString& file : kept.entryList(QDir::Files)) {
      QVERIFY(QFile::copy(kept.filePath(file), box.file(file)));
      QVERIFY(QFile::setPermissions(box.file(file), QFile::ReadOwner | QFile::WriteOwner | QFile::ReadOther));
    }
  }

  static void check_readings(const Sandbox& box, Rights rights) {
    const QJsonArray readings = QJsonDocument::fromJson(box.read("readings.json")).array();
    QVERIFY(readings.size() > 60);
    const bool has_no_times = box.read("readings.json").contains(QByteArray(R"("axis")"));
    for (const auto& entry : readings) {
      const QJsonObject reading = entry.toObject();
      const QStringList arguments = reading["arguments"].toVariant().toStringList();
      const Result result = box.run(QStringList{"cyclescope"} + arguments << "--format=json", rights);
      CHECK_SUCCEEDS(result);
      QJsonArray expected = reading["rows"].toArray();
      if (has_no_times && arguments.front() == "query")
        expected = without_durations(expected, arguments.join(' '));
      const QString difference = first_difference(expected, parse_rows(result.out));
      QVERIFY2(difference.isEmpty(), qPrintable(arguments.join(' ') + ": " + difference));
    }
  }

  static void add_a_row_for_each_session() {
    QTest::addColumn<QString>("name");
    for (const char* name : {"finished", "with-no-scopes", "thinned", "killed", "imported-trace",
                             "imported-perf-csv", "imported-rocprof-long"})
      QTest::newRow(name) << name;
  }

 private Q_SLOTS:
  void every_table_and_view_has_the_same_rows_data() { add_a_row_for_each_session(); }
  void every_table_and_view_has_the_same_rows() {
    QFETCH(QString, name);
    const Sandbox box;
    copy_into(box, name);
    check_readings(box, Rights::ours);
  }

  void so_it_has_in_a_read_only_folder_which_stays_as_it_was_data() { add_a_row_for_each_session(); }
  void so_it_has_in_a_read_only_folder_which_stays_as_it_was() {
    QFETCH(QString, name);
    const Sandbox box;
    copy_into(box, name);
    const QByteArray before = box.read(Sandbox::session);
    const QStringList files = QDir(box.file(".")).entryList(QDir::Files | QDir::Hidden);
    CHECK_SUCCEEDS(box.run({"chmod", "-R", "a-w", "."}));
    const auto writable_again = qScopeGuard([&] { box.run({"chmod", "-R", "u+w", "."}); });
    check_readings(box, Rights::no_root);
    QVERIFY(box.read(Sandbox::session) == before);
    QCOMPARE(QDir(box.file(".")).entryList(QDir::Files | QDir::Hidden), files);
  }

  void an_excerpt_of_it_has_the_same_calls_stalls_and_causes() {
    const Sandbox box;
    copy_into(box, "finished");
    const auto figures = [&] {
      return QStringList{columns_of(box.report("scopes"), "name count total_ns self_ns max_ns unfinished"),
                         columns_of(box.report("stalls"), "name state count total_ns thread"),
                         columns_of(box.report("worst"),
                                    "name duration_ns thread on_cpu_ns blocked_ns preempted_ns page_faults"),
                         columns_of(box.report("threads"), "thread pid thread_name")};
    };
    const QStringList before = figures();
    CHECK_SUCCEEDS(box.run({"cyclescope", "export", Sandbox::session, "-o", "all.cyclescope"}));
    CHECK_SUCCEEDS(box.run({"mv", "all.cyclescope", Sandbox::session}));
    QCOMPARE(figures(), before);
  }
};

QTEST_GUILESS_MAIN(TestSessions)
#include "test_sessions.moc"
