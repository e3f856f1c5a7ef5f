// Sessions that earlier releases wrote must always open, and those that anyone wrote must do no harm.
#include "query/tables.hpp"
#include "store/edits.hpp"
#include "store/schema.hpp"
#include "support/full_session.hpp"
#include "support/imports.hpp"

using namespace cs::test;

class TestFormats : public QObject {
  Q_OBJECT

  // `kind` is 'table' or 'view'.
  static QStringList in_schema(const Sandbox& box, const QString& kind) {
    return box
        .run({"sqlite3", Sandbox::session,
              "SELECT name FROM sqlite_schema WHERE name NOT LIKE 'sqlite%' AND type = '" + kind + "'"})
        .out.split('\n', Qt::SkipEmptyParts);
  }

  // Everything that reads the session, each as the arguments after 'cyclescope'.
  static QList<QStringList> every_reading(const Sandbox& box) {
    const QString file = Sandbox::session;
    QStringList counts;
    for (const QString& name : in_schema(box, "view") + in_schema(box, "table"))
      counts.append("(SELECT count(*) FROM " + name + ")");
    QList<QStringList> readings{

        {"report", file, "--from", "7.05", "--to", "8.02"},
        {"query", file, "SELECT * FROM calls"},
        {"query", file, "SELECT " + counts.join(", ")},
        {"report", file, "--table", "calls", "--tag", "kind=key"},
        {"compare", file, file},
        {"check", file, "--budget", "frame.max<1s"},
        {"export", file, "-f", "-o", "out.json"},
        {"export", file, "-f", "-o", "out.cyclescope", "--from", "6"}};
    for (const std::string& table : cs::query::table_names()) {
      readings.append({"report", file, "--table", QString::fromStdString(table)});
      if (table == "histogram")
        readings.last() << "--name"
                        << "frame";
    }
    return readings;
  }

  static void make_sample(const std::filesystem::path& path) {
    make_full_session(path);
    thin_full_session(path);
  }

 private Q_SLOTS:
  void initTestCase() {
    if (const QByteArray path = qgetenv("CYCLESCOPE_WRITE_SAMPLE"); !path.isEmpty())
      make_sample(path.toStdString());
  }

  void a_session_of_each_format_opens_whole_data() {
    QTest::addColumn<QString>("file");
    QTest::newRow("as it is written now") << "";
    for (int version = 1; version <= cs::store::format_version; ++version)
      QTest::addRow("format %d", version)
          << QString(SOURCE_DIR "/tests/data/format-%1.cyclescope").arg(version);
  }
  void a_session_of_each_format_opens_whole() {
    QFETCH(QString, file);
    const Sandbox box;
    if (file.isEmpty()) make_sample(box.path());
    QVERIFY(file.isEmpty() || QFile::copy(file, box.file(Sandbox::session)));
    for (const QStringList& reading : every_reading(box)) {
      if (reading.contains("--tag") && file.endsWith("format-1.cyclescope")) continue;
      const Result result = box.run(QStringList{"cyclescope"} + reading);
      CHECK_SUCCEEDS(result);
    }

    QCOMPARE(columns_of(box.report("scopes"),
                        "name count total_ns self_ns busy_ns min_ns max_ns unfinished folded page-faults"),
             "request|1|1500000000|1500000000|1500000000|1500000000|1500000000|0|0|-; "
             "frame|100|356000000|100000000|356000000|3000000|31000000|0|0|-; "
             "decode|100|256000000|256000000|256000000|2000000|30000000|0|0|300; "
             "flood|1000|50000|50000|50000|20|900|0|1000|-; "
             "walk|2|1300|1000|1000|300|1000|0|0|-; "
             "play|0|0|0|0|-|-|1|0|-");
    CHECK_BETWEEN(box.report("scopes").integer("frame", "p50_ns"), 2'970'000, 3'030'000);
    QCOMPARE(columns_of(box.report("worst", {"--name", "frame", "--limit", "2"}),
                        "start_ns blocked_ns page_faults cause where"),
             "1001000000|28000000|1|blocked|decode; 8001000000|28000000|1|blocked|decode");
    QCOMPARE(
        columns_of(box.report("calls", {"--from", "5.95", "--to", "6.05"}), "name duration_ns thread depth"),
        "walk|300|101|1; walk|1000|101|0; decode|2000000|100|2; frame|3000000|100|1");
    QCOMPARE(columns_of(box.report("stalls"), "name count total_ns"),
             "preempted: player (100)|99|990000000; blocked: player (100)|2|56000000");
    QCOMPARE(
        columns_of(box.report("counters"), "name samples total mean status"),
        "page-faults|100|500|5|ok; rss|100|-|1049.5|ok; cycles|99|20000|200|estimated; queue|100|-|1.5|ok; "
        "faults_per_cycle|-|0.025|0.025|estimated");
    QCOMPARE(columns_of(box.report("samples", {"--name", "page-faults", "--from", "9.95"}), "instance value"),
             "player-100|5");
    QCOMPARE(columns_of(box.report("event-types"), "type count max_cost_ns"), "shown|100|128000000");
    QCOMPARE(columns_of(box.report("events", {"--from", "9.9"}), "elapsed_ns cost_ns text"),
             "9900000000|100000000|frame 99 ✓");
    // Frame 10 lies in the thinned part, and is kept for being one of the worst.
    QCOMPARE(columns_of(box.report("worst", {"--name", "frame", "--limit", "2"}), "tags"),
             file.endsWith("format-1.cyclescope")
                 ? "-; -"
                 : R"({"kind":"key","number":10,"rate":29.97}; {"kind":"key","number":80,"rate":29.97})");
    QCOMPARE(columns_of(box.report("bookmarks"), "time_ns note"), "8000000000|the second stall");
    QCOMPARE(box.report("losses").texts("kind").join(' ').remove(
                 QRegularExpression(" thinned-(stack-samples|turns)")),
             "folded-calls kernel-records thinned-calls thinned-events thinned-samples");
    QCOMPARE(box.info("notes"), "It stalls twice.");
    QCOMPARE(box.info("paused_ns"), 50'000'000);
    QCOMPARE(box.run({"cyclescope", "check", Sandbox::session}).status, 1);  // by the budget that it holds
    CHECK_CONTAINS(box.run({"cyclescope", "report", Sandbox::session, "--from", "0.5", "--to", "0.6"}).err,
                   "widened to run from 0.000000000 s to 2.147483648 s");
  }

  void a_stream_from_a_later_release_is_named_and_the_rest_is_read() {
    const Sandbox box;
    make_full_session(box.path());
    const QString scopes = columns_of(box.report("scopes"), "name count total_ns");
    CHECK_SUCCEEDS(box.run(
        {"sqlite3", Sandbox::session, "CREATE TABLE smells (data); INSERT INTO streams VALUES ('smells')"}));
    QCOMPARE(columns_of(box.report("scopes"), "name count total_ns"), scopes);
    CHECK_CONTAINS(box.run({"cyclescope", "report", Sandbox::session}).err,
                   "only a later release can show: smells");
    CHECK_CONTAINS(box.run({"cyclescope", "export", Sandbox::session, "-o", "part.cyclescope"}).err,
                   "leaves out 'smells'");
  }

  void a_note_on_a_session_of_format_1_leaves_it_in_that_format() {
    const Sandbox box;
    QVERIFY(QFile::copy(SOURCE_DIR "/tests/data/format-1.cyclescope", box.file(Sandbox::session)));
    cs::store::save_bookmark(box.path(), {5, "here"});
    QCOMPARE(columns_of(box.report("bookmarks"), "note"), "here; the second stall");
    QCOMPARE(box.run({"sqlite3", Sandbox::session, "PRAGMA user_version"}).out, "1\n");
  }

  void a_hostile_session_is_read_or_refused_in_bounded_time_and_memory_data() {
    QTest::addColumn<QString>("sql");
    const Sandbox box;
    make_sample(box.path());
    for (const QString& table : in_schema(box, "table")) {
      QTest::addRow("%s emptied", qPrintable(table)) << "DELETE FROM " + table;
      if (box.run({"sqlite3", Sandbox::session, "SELECT data FROM " + table + " LIMIT 0"}).status == 0)
        QTest::addRow("%s zeroed", qPrintable(table)) << "UPDATE " + table + " SET data = zeroblob(5000)";
    }
    const QString many = "WITH RECURSIVE n (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 50000) ";
    const QString years = "UPDATE progress SET end_ns = 1 << 58, sealed_ns = 1 << 58;";
    QTest::newRow("an endless view") << "DROP VIEW losses; CREATE VIEW losses AS WITH RECURSIVE n (i) AS "
                                        "(SELECT 0 UNION ALL SELECT i + 1 FROM n) SELECT * FROM n";
    QTest::newRow("nine years of nothing") << years;
    QTest::newRow("nine years with no summaries") << "UPDATE progress SET end_ns = 1 << 58, sealed_ns = 0";
    QTest::newRow("bad levels") << "INSERT INTO thinned VALUES (99, 0, 5), (-1, 7, 3)";
    QTest::newRow("all thinned") << years + "REPLACE INTO thinned VALUES (9, 1, 1 << 59), (3, 9, 2)";
    QTest::newRow("many thinned")
        << many + "INSERT INTO thinned SELECT 0, 5000000000 + i * 10, 5000000005 + i * 10 FROM n";
    QTest::newRow("a chain of folds")
        << many +
               "INSERT INTO folds SELECT 5, 7000000000 + i * 10, 7000000015 + i * 10, 1, 1, 1, 1, 1 FROM n";
    QTest::newRow("bad kept and gaps")
        << "REPLACE INTO kept VALUES (-5, 'x'), (0, 1 << 62); INSERT INTO gaps VALUES ('pause', -9, 1 << 62)";
    QTest::newRow("misplaced detail") << "UPDATE schedules SET thread = 77, to_ns = 1 << 58; UPDATE chunks "
                                         "SET thread = 4000000000, calls = 1 << 58, earliest_ns = 0";
    QTest::newRow("ids of nothing") << "UPDATE event_rows SET type = 16000000, thread = 99; UPDATE "
                                       "open_calls SET name = 4000000000; UPDATE folds SET name = 4000000000";
    QTest::newRow("links to nothing")
        << "UPDATE counters SET whole = id, scope = 999 WHERE id < 2; UPDATE names SET thread = 999";
    QTest::newRow("formulas") << "INSERT INTO formulas (name, text) VALUES ('a', 'b'), ('b', 'a'), ('c', "
                                 "replace(hex(zeroblob(100000)), '0', '('))";
    QTest::newRow("budgets and bookmarks")
        << "INSERT INTO budgets VALUES (x'ff00'); INSERT INTO bookmarks VALUES (-1, '')";
  }
  void a_hostile_session_is_read_or_refused_in_bounded_time_and_memory() {
    QFETCH(QString, sql);
    const Sandbox box;
    make_sample(box.path());
    QCOMPARE(box.run({"sqlite3", Sandbox::session, sql}).err, "");
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    const QString limits = "ulimit -t 100";
#else
    const QString limits = "ulimit -t 10; ulimit -v 500000";
#endif
    for (const QStringList& reading : every_reading(box)) {
      const Result result =
          box.run(QStringList{"sh", "-c", limits + "; exec cyclescope \"$@\"", "sh"} + reading);
      QVERIFY2(result.status <= 2 &&
                   !result.err.contains(QRegularExpression("bad_alloc|out of memory|std::|::at")),
               qPrintable(QString("%1: %2 %3").arg(reading.join(' ')).arg(result.status).arg(result.err)));
    }
  }
};

QTEST_GUILESS_MAIN(TestFormats)
#include "test_formats.moc"
