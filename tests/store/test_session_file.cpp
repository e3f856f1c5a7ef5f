#include "store/session.hpp"
#include "store/session_file.hpp"
#include "support/made_session.hpp"
#include "support/property.hpp"
#include "support/sandbox.hpp"

using namespace cs;
using namespace cs::test;
namespace fs = std::filesystem;

class TestSessionFile : public QObject {
  Q_OBJECT

  static Rows select(const Sandbox& box, const QString& sql) {
    return parse_rows(box.run({"sqlite3", "-json", Sandbox::session, sql}).out);
  }

 private Q_SLOTS:
  void a_finished_session_is_one_private_file() {
    const Sandbox box;
    box.record({"--", "known_scopes", "nested", "10"});
    QCOMPARE(box.report("scopes").integer("outer", "count"), 10);
    QCOMPARE(QDir(box.file("")).entryList(QDir::Files | QDir::Hidden), QStringList{Sandbox::session});
    QCOMPARE(fs::status(box.path()).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  }

  void a_session_opens_from_a_read_only_folder() {
    const Sandbox box;
    box.record({"--", "known_scopes", "nested", "10"}, Rights::no_root);
    fs::permissions(box.path(), fs::perms::owner_read);
    fs::permissions(box.path(""), fs::perms::owner_write | fs::perms::group_write | fs::perms::others_write,
                    fs::perm_options::remove);
    const Result result = box.run({"cyclescope", "report", Sandbox::session}, Rights::no_root);
    fs::permissions(box.path(""), fs::perms::owner_all);
    CHECK_CONTAINS(result.out + result.err, "outer");
  }

  void what_cannot_be_read_gets_a_reason_and_stays_untouched_data() {
    QTest::addColumn<QString>("spoil");
    QTest::addColumn<QString>("reason");
    QTest::newRow("text") << "echo 'a line of text' > s.cyclescope"
                          << "is not a cyclescope session";
    QTest::newRow("empty") << ": > s.cyclescope"
                           << "is not a cyclescope session";
    QTest::newRow("other database")
        << "rm s.cyclescope; sqlite3 s.cyclescope 'PRAGMA journal_mode = WAL; CREATE TABLE t (a)'"
        << "is not a cyclescope session";
    QTest::newRow("too new") << "sqlite3 s.cyclescope 'PRAGMA user_version = 99'"
                             << "version 99";
    QTest::newRow("cut short") << "truncate -s 9000 s.cyclescope"
                               << "damaged";
    QTest::newRow("no table") << "sqlite3 s.cyclescope 'DROP TABLE summaries'"
                              << "damaged";
    QTest::newRow("bad summary") << "sqlite3 s.cyclescope \"UPDATE summaries SET data = x'0102030405060708'\""
                                 << "damaged";
    QTest::newRow("no names") << "sqlite3 s.cyclescope 'DELETE FROM names'"
                              << "damaged";
  }
  void what_cannot_be_read_gets_a_reason_and_stays_untouched() {
    QFETCH(QString, spoil);
    QFETCH(QString, reason);
    const Sandbox box;
    make_session(box.path());
    QCOMPARE(box.run({"sh", "-c", spoil}).status, 0);
    const QByteArray before = box.read(Sandbox::session);
    const Result result = box.run({"cyclescope", "report", Sandbox::session});
    QCOMPARE(result.status, 2);
    CHECK_CONTAINS(result.err, reason);
    QCOMPARE(box.read(Sandbox::session), before);
    QCOMPARE(QDir(box.file("")).entryList(QDir::Files | QDir::Hidden), QStringList{Sandbox::session});
  }

  void the_views_agree_with_the_report_in_the_stock_shell_data() {
    QTest::addColumn<QString>("sql");
    QTest::addColumn<QString>("table");
    QTest::newRow("scope_stats") << "SELECT name, count, total_ns, self_ns, busy_ns, min_ns, max_ns, file, "
                                    "line FROM scope_stats ORDER BY busy_ns DESC"
                                 << "scopes";
    QTest::newRow("counter_samples") << "SELECT * FROM counter_samples ORDER BY time_ns"
                                     << "samples";
    QTest::newRow("events") << "SELECT * FROM events"
                            << "events";
    QTest::newRow("worst_calls") << "SELECT * FROM worst_calls LIMIT 8"
                                 << "worst";
  }
  void the_views_agree_with_the_report_in_the_stock_shell() {
    QFETCH(QString, sql);
    QFETCH(QString, table);
    const Sandbox box;
    make_session(box.path());
    const Rows view = select(box, sql);
    const Rows report = box.report(table, table == "worst" ? QStringList{"--limit", "8"} : QStringList());
    QVERIFY(view.size() >= 4);
    QCOMPARE(view.size(), report.size());
    for (qsizetype row = 0; row < view.size(); ++row) {
      for (const QString& column : view[row].keys()) QCOMPARE(view[row][column], report[row][column]);
    }
  }

  void the_losses_view_lists_what_was_lost() {
    const Sandbox box;
    box.record({"--", "known_scopes", "values"});
    QCOMPARE(select(box, "SELECT * FROM losses").integer("non-finite-values", "count"), 2);
  }

  void renaming_and_deleting_take_the_wal_along() {
    const Sandbox box;
    const auto recorder = box.start(Sandbox::record_command({"--", "known_scopes", "flood", "1000"}));
    await_line(*recorder, "ready");
    recorder->write("\n");
    QTRY_VERIFY(QFile::exists(box.file(Sandbox::session)));
    QTRY_COMPARE(box.report("scopes").integer("flood", "count"), 1000);
    CHECK_CONTAINS(error_of([&] { store::remove_session(box.path()); }), "being recorded");
    recorder->kill();
    finish(*recorder);
    QVERIFY(QFile::exists(box.file("s.cyclescope-wal")));

    store::rename_session(box.path(), box.path("t.cyclescope"));
    QCOMPARE(store::Session(box.path("t.cyclescope")).progress().calls, 1001);
    QVERIFY(store::Session(box.path("t.cyclescope")).progress().state == store::SessionState::ended_early);
    store::remove_session(box.path("t.cyclescope"));
    QCOMPARE(QDir(box.file("")).entryList(QDir::Files | QDir::Hidden), QStringList());
  }
};

QTEST_GUILESS_MAIN(TestSessionFile)
#include "test_session_file.moc"
