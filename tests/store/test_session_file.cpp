#include "faults/obedient.hpp"
#include "store/edits.hpp"
#include "store/session.hpp"
#include "store/session_file.hpp"
#include "support/made_session.hpp"
#include "support/property.hpp"
#include "support/sandbox.hpp"

#include <csignal>

using namespace cs;
using namespace cs::test;
namespace fs = std::filesystem;

class TestSessionFile : public QObject {
  Q_OBJECT

  static Rows select(const Sandbox& box, const QString& sql) {
    return parse_rows(box.run({"sqlite3", "-json", Sandbox::session, sql}).out);
  }

  static QStringList files_in(const Sandbox& box) {
    return QDir(box.file("")).entryList(QDir::Files | QDir::Hidden);
  }

  // Asks a copy of the main file alone. Another process makes it, since closing the file here would drop our
  // locks.
  static QString select_in_a_copy(const Sandbox& box, const QString& sql) {
    const Sandbox elsewhere;
    elsewhere.run({"cp", box.file(Sandbox::session), "."});
    const Result result = elsewhere.run({"sqlite3", Sandbox::session, "PRAGMA integrity_check; " + sql});
    return result.out + result.err;
  }

  // Goes before a command. tests/faults/shared_folder.c has the words.
  static QStringList on_nfs(const QString& words) {
    return {"env", "LD_PRELOAD=" BUILD_DIR "/bin/known_shared_folder.so", "SHARED_FOLDER=" + words};
  }

 private Q_SLOTS:
  void a_copy_has_all_of_a_finished_session_while_its_readers_stay_data() {
    QTest::addColumn<bool>("has_stranger");
    QTest::newRow("our own") << false;
    QTest::newRow("and one that keeps the WAL open") << true;
  }
  void a_copy_has_all_of_a_finished_session_while_its_readers_stay() {
    QFETCH(const bool, has_stranger);
    const Sandbox box;
    const auto recorder = record_obedient(box);
    store::Session plots(box.path());
    store::Session figures(box.path());
    std::unique_ptr<store::Database> stranger = has_stranger ? store::open_session(box.path()) : nullptr;
    tell(*recorder, {"work 1000"});
    QCOMPARE(finish(*recorder).status, 0);
    QCOMPARE(select_in_a_copy(box, "SELECT finished, calls FROM progress"), "ok\n1|1000\n");

    for (store::Session* session : {&plots, &figures}) const store::Session::Snapshot look(*session);
    QCOMPARE(files_in(box).size(), has_stranger ? 3 : 1);
    store::set_notes(box.path(), std::string(10'000, 'n'));
    store::set_budgets(box.path(), std::vector<std::string>{"work.p99<1ms"});
    store::save_bookmark(box.path(), {5, "here"});
    store::save_formula(box.path(), {"one", "1"});
    QCOMPARE(select_in_a_copy(
                 box,
                 "SELECT length(value), budgets.text, note, name FROM info, budgets, bookmarks, formulas"
                 " WHERE key = 'notes'"),
             "ok\n10000|work.p99<1ms|here|one\n");
    stranger.reset();
    for (store::Session* session : {&plots, &figures}) {
      const store::Session::Snapshot look(*session);
      QCOMPARE(session->formulas().size(), 1U);
    }
    QCOMPARE(files_in(box), QStringList{Sandbox::session});
  }

  void a_reader_that_holds_on_past_the_end_is_told_of_and_finishes_the_file_as_it_leaves() {
    const Sandbox box;
    const auto recorder = record_obedient(box);
    {
      store::Session session(box.path());
      const store::Session::Snapshot held(session);
      tell(*recorder, {"work 1000"});
      CHECK_CONTAINS(finish(*recorder).err, "its end is still in 's.cyclescope-wal'");
    }
    QCOMPARE(files_in(box), QStringList{Sandbox::session});
    QCOMPARE(select_in_a_copy(box, "SELECT finished, calls FROM progress"), "ok\n1|1000\n");
  }

  void a_reader_never_takes_the_wal_of_the_recording_that_replaced_its_session() {
    const Sandbox box;
    make_session(box.path());
    store::Session old(box.path());
    const auto recorder = box.start(Sandbox::record_command({"--", "known_obedient"}));
    tell(*recorder, {"work 7"});
    QTRY_VERIFY_WITH_TIMEOUT(QFile::exists(box.file("s.cyclescope-wal")), patience_ms);
    CHECK_CONTAINS(error_of([&] { const store::Session::Snapshot look(old); }),
                   "was replaced by another recording");
    QCOMPARE(finish(*recorder).status, 0);
    QCOMPARE(box.report("scopes").integer("work", "count"), 7);
  }

  void any_truncation_is_an_error() {
    const Sandbox box;
    make_session(box.path());
    const QByteArray whole = box.read(Sandbox::session);
    for (const int missing : {1, 2, 10, 4095, 4096, 4097, 20'000}) {
      box.write("cut.cyclescope", whole.chopped(missing));
      CHECK_CONTAINS(error_of([&] { const store::Session session(box.path("cut.cyclescope")); }),
                     "is damaged");
      CHECK_CONTAINS(error_of([&] { store::set_notes(box.path("cut.cyclescope"), "x"); }), "is damaged");
      QCOMPARE(box.read("cut.cyclescope"), whole.chopped(missing));
    }
    box.write("cut.cyclescope", whole.chopped(1));
    for (const char* words : {"report --table events", "export -o a.json", "export -o a.cyclescope",
                              "metrics", "compare s.cyclescope", "check --baseline s.cyclescope"}) {
      const Result result =
          box.run(QStringList{"cyclescope"} + QString(words).split(' ') + QStringList{"cut.cyclescope"});
      CHECK_CONTAINS(result.err, "cut.cyclescope' is damaged: it is cut short");
      QCOMPARE(result.status, 2);
    }

    store::Session session(box.path());
    fs::resize_file(box.path(), static_cast<std::uintmax_t>(whole.size() - 1));
    CHECK_CONTAINS(error_of([&] { const store::Session::Snapshot look(session); }), "it is cut short");
  }

  void beside_a_wal_only_what_neither_file_has_is_missing() {
    const Sandbox box;
    make_session(box.path());
    QCOMPARE(box.run({"sqlite3", Sandbox::session, "PRAGMA journal_mode = WAL"}).out, "wal\n");
    const std::unique_ptr<store::Database> writer = store::open_to_change(box.path());
    store::set_info(*writer, "notes", std::string(50'000, 'n'));
    const auto copy_as = [&](const QString& name, int missing) {
      box.run({"sh", "-c",
               QString("head -c -%1 s.cyclescope > %2; cp s.cyclescope-wal %2-wal").arg(missing).arg(name)});
      return box.path(name);
    };
    QCOMPARE(plain_text(store::Session(copy_as("whole", 0)).info("notes")).size(), 50'000U);
    for (const int missing : {1, 4096}) {
      const fs::path cut = copy_as(QString::number(missing), missing);
      CHECK_CONTAINS(error_of([&] { const store::Session session(cut); }), "it is cut short");
      store::settle(cut);
      CHECK_CONTAINS(error_of([&] { const store::Session session(cut); }), "it is cut short");
    }
  }

  void another_machine_leaves_a_live_session_on_nfs_alone() {
    SKIP_UNDER_SANITIZERS("their library must be the first that is loaded");
    const Sandbox box;
    const auto recorder = record_obedient(box, on_nfs(""));
    const QStringList report{"cyclescope", "report", Sandbox::session};
    tell(*recorder, {"work 10"});
    QTRY_VERIFY_WITH_TIMEOUT(box.run(on_nfs("") + report).out.contains("work"), patience_ms);
    for (const QStringList& command : {report, Sandbox::record_command({"--", "true"})})
      CHECK_CONTAINS(box.run(on_nfs("elsewhere") + command).err, "is being recorded on another machine");

    freeze(*recorder);
    fs::last_write_time(box.path("s.cyclescope-wal"),
                        fs::file_time_type::clock::now() - std::chrono::minutes(2));
    const auto all_bytes = [&] { return box.run({"sh", "-c", "cksum s.cyclescope*"}).out; };
    const QString before = all_bytes();
    CHECK_CONTAINS(box.run(on_nfs("elsewhere") + report).out, "work");
    QCOMPARE(all_bytes(), before);
    send_signal(*recorder, SIGCONT);

    tell(*recorder, {"work 5"});
    QCOMPARE(finish(*recorder).status, 0);
    QCOMPARE(parse_rows(box.run(on_nfs("elsewhere") + report + QStringList{"--format", "json"}).out)
                 .integer("work", "count"),
             15);
    CHECK_CONTAINS(box.run(on_nfs("") + QStringList{"cyclescope", "doctor"}).out,
                   QRegularExpression("ok  Working folder.*on NFS"));
  }

  void a_file_system_that_cannot_have_a_live_session_takes_finished_ones_data() {
    QTest::addColumn<QString>("words");
    QTest::addColumn<QString>("lack");
    QTest::newRow("no locks") << "no-locks"
                              << "no locks (No locks available)";
    QTest::newRow("no mappings") << "no-mappings"
                                 << "no shared mappings (No such device)";
  }
  void a_file_system_that_cannot_have_a_live_session_takes_finished_ones() {
    SKIP_UNDER_SANITIZERS("their library must be the first that is loaded");
    QFETCH(const QString, words);
    QFETCH(const QString, lack);
    const Sandbox box;
    const auto run = [&](const QStringList& command) { return box.run(on_nfs(words) + command); };
    const Result refused = run(Sandbox::record_command({"--", "echo", "ran"}));
    CHECK_CONTAINS(refused.err, "'s.cyclescope': its file system has " + lack);
    QCOMPARE(refused.status, 125);
    QCOMPARE(refused.out, "");
    QCOMPARE(files_in(box), QStringList());
    CHECK_CONTAINS(run({"cyclescope", "doctor"}).out,
                   QRegularExpression("NO  Working folder.*" + QRegularExpression::escape(lack)));

    make_session(box.path());
    QCOMPARE(run({"cyclescope", "export", Sandbox::session, "-o", "part.cyclescope"}).status, 0);
    CHECK_CONTAINS(run({"cyclescope", "report", "part.cyclescope"}).out, "scope 0");
  }

  void a_failed_write_names_the_users_file_data() {
    QTest::addColumn<QString>("command");
    QTest::addColumn<QString>("file");
    QTest::newRow("record") << "record -o out.cyclescope -- true"
                            << "out.cyclescope";
    QTest::newRow("import") << "import s.json -o out.cyclescope"
                            << "out.cyclescope";
    QTest::newRow("excerpt") << "export s.cyclescope -o out.cyclescope"
                             << "out.cyclescope";
    QTest::newRow("trace") << "export s.cyclescope -o out.json"
                           << "out.json";
    QTest::newRow("metrics") << "metrics s.cyclescope -o out.prom"
                             << "out.prom";
    QTest::newRow("redirected") << "report s.cyclescope --table calls > out.txt"
                                << "out.txt";
  }
  void a_failed_write_names_the_users_file() {
    QFETCH(const QString, command);
    QFETCH(const QString, file);
    const Sandbox box;
    const QString mount = "mkdir -p small && mount -t tmpfs -o size=4k none small";
    if (box.run({"unshare", "-rm", "sh", "-c", mount}).status != 0) QSKIP("this user may not mount a tmpfs");
    make_session(box.path());
    QCOMPARE(box.run({"cyclescope", "export", Sandbox::session, "-o", "s.json"}).status, 0);
    const Result result = box.run(
        {"unshare", "-rm", "sh", "-c",
         mount + " && cyclescope " + QString(command).replace(file, "small/" + file) + "; ls -A small"});
    CHECK_CONTAINS(result.err, QRegularExpression("cannot write '.*small/" + file +
                                                  "': (the disk is full|No space left)"));
    QCOMPARE(result.out, command.contains('>') ? file + '\n' : "");
  }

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
    box.await_session();
    QTRY_COMPARE_WITH_TIMEOUT(box.report("scopes").integer("flood", "count"), 1000, patience_ms);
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
