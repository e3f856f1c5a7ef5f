// The recorder, its disk, its clock or its file fails. The program never notices.
#include "faults/obedient.hpp"
#include "store/session.hpp"
#include "support/made_session.hpp"

#include <sys/resource.h>

#include <csignal>
#include <future>
#include <random>

using namespace cs;
using namespace cs::test;
using namespace std::chrono_literals;
using std::chrono::steady_clock;

class TestRecorder : public QObject {
  Q_OBJECT

  static QString integrity_of(const std::filesystem::path& path) {
    store::Database database(path, store::Database::Access::read);
    store::Query row = database.query("PRAGMA integrity_check");
    return row.next() ? QString::fromStdString(row.text(0)) : "";
  }

  static bool is_running(const QString& pid) {
    QFile stat("/proc/" + pid.trimmed() + "/stat");
    return stat.open(QIODevice::ReadOnly) && !stat.readAll().contains(") Z");
  }

  static qint64 calls_in(const std::filesystem::path& path) {
    return std::filesystem::exists(path) ? static_cast<qint64>(store::Session(path).progress().calls) : 0;
  }

  // When a recorder is killed: `delay` after it starts, or that long after a reader first sees calls.
  struct Moment {
    bool after_first_calls = false;
    std::chrono::microseconds delay{};
  };

  // Returns the number of calls that a reader saw while the recorder lived.
  static qint64 kill_recorder(const Sandbox& box, const QStringList& recorder, const QString& id,
                              Moment moment) {
    const QString session = id + ".cyclescope";
    const auto process = box.start(recorder + QStringList{"-o", session, "--", "known_obedient", "tick", id});
    qint64 seen = 0;
    if (moment.after_first_calls) {
      for (const QDeadlineTimer deadline(120s); calls_in(box.path(session)) == 0;
           std::this_thread::sleep_for(100ms)) {
        if (deadline.hasExpired()) fail("no call ever reached " + session);
      }
      // The last reading comes a little before the kill, so that the kill is not tied to the end of a
      // reading.
      std::this_thread::sleep_for(moment.delay * 0.9);
      seen = calls_in(box.path(session));
      std::this_thread::sleep_for(moment.delay * 0.1);
    } else {
      std::this_thread::sleep_for(moment.delay);
    }
    process->kill();
    process->waitForFinished();
    box.write(id + ".when", QByteArray::number(qint64{steady_clock::now().time_since_epoch().count()}));
    return seen;
  }

 private Q_SLOTS:
  void a_killed_program_keeps_its_finished_calls_and_shows_its_open_ones() {
    for (const int signal : {SIGKILL, SIGSEGV}) {
      const Sandbox box;
      const auto recorder = record_obedient(box);
      tell(*recorder, {"open 3", "threads 1000", "work 5"});
      recorder->write("raise " + QByteArray::number(signal) + '\n');
      QCOMPARE(finish(*recorder).status, 128 + signal);
      const Rows scopes = box.report("scopes");
      QCOMPARE(scopes.integer("work", "count"), 3005);
      QCOMPARE(scopes.integer("scope", "unfinished"), 3);
      QCOMPARE(scopes.integer("span", "unfinished"), 3);
    }
  }

  void a_recorder_that_is_killed_leaves_a_sound_session_with_all_that_a_reader_had_seen_data() {
    QTest::addColumn<QStringList>("recorder");
    QTest::addColumn<int>("moments");
    QTest::newRow("recorder") << QStringList{"cyclescope", "record"} << (is_sanitized ? 20 : 200);
    QTest::newRow("dashboard") << QStringList{"cyclescope-gui"} << 4;
  }
  void a_recorder_that_is_killed_leaves_a_sound_session_with_all_that_a_reader_had_seen() {
    QFETCH(QStringList, recorder);
    QFETCH(int, moments);
    if (!QFile::exists(BUILD_DIR "/bin/" + recorder.front())) QSKIP("the dashboard is not built");
    Sandbox box;
    box.set_variable("QT_QPA_PLATFORM", "offscreen");
    std::mt19937 random(1);
    std::vector<std::future<qint64>> runs;
    for (int index = 0; index < moments; ++index) {
      // A quarter of the recorders die while they start, and some of the rest after their first checkpoints.
      const bool is_late = index % 4 != 0;
      const Moment moment{is_late, std::chrono::microseconds(random() % (is_late ? 2'000'000 : 100'000))};
      runs.push_back(std::async(std::launch::async, kill_recorder, std::cref(box), recorder,
                                QString::number(index), moment));
      std::this_thread::sleep_for(70ms);
    }

    for (int index = 0; index < moments; ++index) {
      const qint64 seen = runs[static_cast<std::size_t>(index)].get();
      const QString id = QString::number(index);
      const std::filesystem::path path = box.path(id + ".cyclescope");
      const qint64 kept = calls_in(path);
      qint64 made = 0;
      if (kept > 0 || QFile::exists(box.file(id + ".started"))) {
        QTRY_VERIFY2_WITH_TIMEOUT(box.read(id + ".calls").endsWith('\n'), "the program did not run on",
                                  30'000);
        made = box.read(id + ".calls").trimmed().split(' ').back().toLongLong();
      }
      CHECK_BETWEEN(kept, seen, made);
      if (!std::filesystem::exists(path)) continue;
      QVERIFY(store::Session(path).progress().state == store::SessionState::ended_early);
      QCOMPARE(integrity_of(path), "ok");
    }
  }

  void a_program_whose_recorder_has_died_goes_idle_even_with_no_descriptors() {
    const Sandbox box;
    // The shell keeps the pipes open for the program.
    const auto shell = box.start({"sh", "-c",
                                  "exec 9<&0; cyclescope record -o s.cyclescope -- known_obedient <&9 & echo "
                                  "$! > pid; wait; echo gone; exec sleep 600"});
    tell(*shell, {"close-descriptors 1024", "work 1", "is-recorded 1"});
    QTRY_VERIFY_WITH_TIMEOUT(box.read("pid").endsWith('\n') && QFile::exists(box.file(Sandbox::session)),
                             patience_ms);
    kill(box.read("pid").toInt(), SIGKILL);
    await_line(*shell, "gone");
    tell(*shell, {"work 2200000", "is-recorded 0"});
    shell->kill();
    finish(*shell);
    QCOMPARE(box.info("ended_cleanly"), "no");
  }

  void a_flood_keeps_count_total_and_worst_whether_or_not_the_recorder_is_stopped() {
    SKIP_UNDER_SANITIZERS("a hundred million calls take too long");
    const Sandbox box;
    const auto recorder = record_obedient(box);
    freeze(*recorder);
    tell(*recorder, {"flood 10000000"});
    QTest::qSleep(2000);
    send_signal(*recorder, SIGCONT);
    tell(*recorder, {"flood 100000000"});
    QCOMPARE(finish(*recorder).status, 0);

    const Rows scopes = box.report("scopes");
    QCOMPARE(scopes.integer("work", "count"), 110'000'000);
    QCOMPARE(scopes.integer("around", "count"), 2);
    CHECK_BETWEEN(scopes.integer("work", "max_ns"), 299'900'000, scopes.integer("around", "max_ns"));
    // The probe adds up a scope's children by itself, so this is a second opinion on their total.
    const double in_children =
        scopes.named("around")["total_ns"].toDouble() - scopes.named("around")["self_ns"].toDouble();
    CHECK_BETWEEN(scopes.integer("work", "total_ns"), in_children * 0.998, in_children * 1.002);
    const Rows losses = box.report("losses");
    QCOMPARE(losses.integer("folded-calls", "count"),
             scopes.integer("work", "folded") + scopes.integer("around", "folded"));
    QCOMPARE(losses.integer("clock-jumps", "count"), -1);
  }

  void a_write_that_fails_stops_the_recording_and_not_the_program() {
    const Sandbox box;
    const auto recorder = record_obedient(box);
    tell(*recorder, {"work 1000"});
    QTRY_COMPARE_WITH_TIMEOUT(box.report("scopes").integer("work", "count"), 1000, 30'000);
    const rlimit small{1U << 16U, 1U << 16U};
    QCOMPARE(prlimit(static_cast<pid_t>(recorder->processId()), RLIMIT_FSIZE, &small, nullptr), 0);
    tell(*recorder, {"work 1000000"});
    QString said;
    QTRY_VERIFY_WITH_TIMEOUT((said += recorder->readAllStandardError()).endsWith('\n'), 30'000);
    CHECK_CONTAINS(said, QRegularExpression("recording has stopped: .*s.cyclescope.*File too large"));
    tell(*recorder, {"work 1000", "is-recorded 0"});
    QCOMPARE(finish(*recorder).status, 125);
    CHECK_BETWEEN(box.report("scopes").integer("work", "count"), 1000, 1'001'000);
    QCOMPARE(box.info("ended_cleanly"), "no");
    QCOMPARE(integrity_of(box.path()), "ok");
  }

  void a_full_disk_stops_the_recording_and_what_was_written_opens_there() {
    const Sandbox box;
    const QString mount = "mkdir -p small && mount -t tmpfs -o size=2m none small && cd small";
    if (box.run({"unshare", "-rm", "sh", "-c", mount}).status != 0) QSKIP("this user may not mount a tmpfs");
    box.write("fill", (mount + R"(
      (echo work 1000; until cyclescope report s.cyclescope 2>/dev/null | grep -q work; do sleep 0.1; done
       cat /dev/zero > ballast 2>/dev/null
       until grep -q stopped ../said; do echo work 100000; sleep 0.05; done; echo is-recorded 0) |
        cyclescope record -o s.cyclescope -- sh -c 'known_obedient > /dev/null; echo $? > ../status' 2> ../said
      cat /dev/zero >> ballast 2>/dev/null
      cyclescope report s.cyclescope --format json)")
                          .toUtf8());
    const Result result = box.run({"unshare", "-rm", "sh", "fill"});
    CHECK_CONTAINS(box.read("said"), QRegularExpression("recording has stopped: .*the disk is full"));
    QCOMPARE(box.read("status"), "0\n");
    QVERIFY2(result.status == 0, qPrintable(result.err));
    QVERIFY(parse_rows(result.out).integer("work", "count") >= 1000);
  }

  void a_killed_recorders_wal_is_read_even_in_a_read_only_folder() {
    namespace fs = std::filesystem;
    const Sandbox box;
    const auto recorder = box.start(Sandbox::record_command({"--", "known_obedient"}), Rights::no_root);
    const auto report = [&] {
      return box.run({"cyclescope", "report", Sandbox::session}, Rights::no_root).out;
    };
    tell(*recorder, {"work 1"});
    QTRY_VERIFY_WITH_TIMEOUT(report().contains("work"), 30'000);
    recorder->kill();
    finish(*recorder);
    QVERIFY(fs::remove(box.path("s.cyclescope-shm")));
    fs::permissions(box.path(""), fs::perms{0555});
    const QString read_only = report();
    fs::permissions(box.path(""), fs::perms::all);
    CHECK_CONTAINS(read_only, "work");
  }

  void a_wrong_clock_gives_no_negative_or_absurd_duration_data() {
    QTest::addColumn<QStringList>("orders");
    QTest::addColumn<QString>("loss");
    QTest::newRow("a step back") << QStringList{"open 2", "shift-clock -2000", "close 2"} << "clock-steps";
    QTest::newRow("a leap of an hour")
        << QStringList{"open 2", "shift-clock 3600000", "close 2"} << "clock-leaps";
    QTest::newRow("a CPU that is ahead")
        << QStringList{"shift-clock 20000", "open 2", "close-elsewhere 2"} << "clock-steps";
    QTest::newRow("there and back") << QStringList{"open 1",  "shift-clock 3600000",  "open 1",
                                                   "event 1", "shift-clock -3600000", "close 2"}
                                    << "clock-leaps";
  }
  void a_wrong_clock_gives_no_negative_or_absurd_duration() {
    QFETCH(QStringList, orders);
    QFETCH(QString, loss);
    Sandbox box;
    box.set_variable("CYCLESCOPE_CLOCK", "monotonic");
    const auto started = steady_clock::now();
    const auto recorder = record_obedient(box);
    tell(*recorder, QStringList{"work 10"} + orders + QStringList{"event 2", "work 10"});
    QCOMPARE(finish(*recorder).status, 0);
    const Nanos elapsed_ns = (steady_clock::now() - started).count();

    const Rows calls = box.report("calls");
    QCOMPARE(calls.size(), 24);
    for (const QJsonObject& call : calls) {
      CHECK_BETWEEN(call["start_ns"].toInteger(), 0, elapsed_ns);
      CHECK_BETWEEN(call["duration_ns"].toInteger(), 0, elapsed_ns);
    }
    for (const QJsonObject& scope : box.report("scopes")) QCOMPARE(scope["unfinished"], 0);
    CHECK_BETWEEN(box.info("duration_ns").toInteger(), 0, elapsed_ns);
    QVERIFY(box.report("losses").integer(loss, "count") > 0);
  }

  void a_leap_of_the_clock_in_a_folded_call_is_not_its_length() {
    Sandbox box;
    box.set_variable("CYCLESCOPE_CLOCK", "monotonic");
    const auto recorder = record_obedient(box);
    freeze(*recorder);
    tell(*recorder, {"work 2200000", "open 1", "shift-clock 3600000", "close 1"});
    send_signal(*recorder, SIGCONT);
    QCOMPARE(finish(*recorder).status, 0);
    const Rows scopes = box.report("scopes");
    QCOMPARE(scopes.integer("work", "count"), 2'200'000);
    QCOMPARE(scopes.integer("scope", "folded"), 1);
    for (const char* column : {"total_ns", "self_ns", "min_ns", "max_ns"})
      CHECK_BETWEEN(scopes.integer("scope", column), 0, box.info("duration_ns").toInteger());
    QCOMPARE(box.report("losses").integer("clock-leaps", "count"), 2);
  }

  void a_session_is_live_when_seen_from_another_pid_namespace() {
    const Sandbox box;
    const QStringList elsewhere{"unshare", "-rpf", "--mount-proc"};
    if (box.run(elsewhere + QStringList{"true"}).status != 0) QSKIP("this user may not make a PID namespace");
    const auto recorder = record_obedient(box, elsewhere + QStringList{"--kill-child"});
    const auto state = [&] { return store::Session(box.path()).progress().state; };
    QTRY_VERIFY_WITH_TIMEOUT(state() == store::SessionState::recording, patience_ms);
    recorder->kill();
    finish(*recorder);
    QTRY_VERIFY_WITH_TIMEOUT(state() == store::SessionState::ended_early, 30'000);
  }

  void stop_gives_up_on_a_command_that_cannot_be_signalled() {
    const Sandbox box;
    const Result result =
        box.run(QStringList{"known_awkward", "without-kill"} +
                Sandbox::record_command({"-d", "0.2", "--", "sh", "-c", "echo $$ > pid; exec sleep 600"}));
    const bool outlived = is_running(box.read("pid"));
    if (outlived) kill(box.read("pid").toInt(), SIGKILL);
    QVERIFY(outlived);
    QCOMPARE(result.status, 0);
    QCOMPARE(box.info("ended_cleanly"), "yes");
  }

  void stop_ends_descendants_that_started_after_sigterm() {
    const Sandbox box;
    const auto recorder = box.start(Sandbox::record_command(
        {"-I", "60000", "--", "sh", "-c",
         "trap 'sleep 600 & echo $!; wait' TERM; sleep 600 & echo $! > early; echo ready; wait"}));
    await_line(*recorder, "ready");
    send_signal(*recorder, SIGTERM);
    const QString late = finish(*recorder).out;
    QVERIFY(late.toInt() > 0);
    QVERIFY(!is_running(late));
    QVERIFY(!is_running(box.read("early")));
  }

  void a_session_holds_no_environment_and_opening_it_runs_nothing() {
    Sandbox box;
    box.set_variable("API_TOKEN", "hunter2-hunter2");
    const auto recorder =
        box.start(Sandbox::record_command({"--", "sh", "-c", "echo ran >> runs; known_obedient"}));
    tell(*recorder, {"work 1"});
    QTRY_VERIFY_WITH_TIMEOUT(QFile::exists(box.file("s.cyclescope-shm")), patience_ms);
    for (const char* name : {"s.cyclescope", "s.cyclescope-wal", "s.cyclescope-shm"})
      QVERIFY(std::filesystem::status(box.path(name)).permissions() == std::filesystem::perms{0600});
    QCOMPARE(finish(*recorder).status, 0);
    QVERIFY(!box.read(Sandbox::session).contains("hunter2"));
    CHECK_CONTAINS(box.info("command").toString(), "echo ran");
    QCOMPARE(box.read("runs"), "ran\n");
  }

  void a_hostile_schema_gets_a_clear_error_data() {
    QTest::addColumn<QString>("sql");
    QTest::newRow("an endless view")
        << "DROP TABLE names; CREATE VIEW names AS WITH RECURSIVE n (id) AS (SELECT 0 UNION ALL SELECT id + "
           "1 FROM n) SELECT id, 'scope' AS kind, id AS name, '' AS file, 1 AS line FROM n";
    QTest::newRow("a computed column")
        << "ALTER TABLE names RENAME name TO old; ALTER TABLE names ADD name AS (hex(zeroblob(30000000)))";
    QTest::newRow("a virtual table")
        << "DROP TABLE threads; CREATE VIRTUAL TABLE threads USING fts5 (id, pid, tid, name)";
    QTest::newRow("a huge value") << "UPDATE names SET name = zeroblob(70000000) WHERE id = 0";
    QTest::newRow("a time beyond all") << "UPDATE progress SET end_ns = 9000000000000000000";
    QTest::newRow("a hole in the ids") << "UPDATE names SET id = 4000000000 WHERE id = 1";
  }
  void a_hostile_schema_gets_a_clear_error() {
    QFETCH(QString, sql);
    const Sandbox box;
    make_session(box.path());
    QCOMPARE(box.run({"sqlite3", Sandbox::session, sql}).err, "");
    const Result result = box.run({"cyclescope", "report", Sandbox::session});
    CHECK_CONTAINS(result.err, "'s.cyclescope' is damaged");
    QCOMPARE(result.status, 2);
  }

  void a_truncated_or_corrupted_session_is_read_or_refused_and_never_crashes() {
    const Sandbox box;
    make_session(box.path(), {.steps = 1000});
    const QByteArray whole = box.read(Sandbox::session);
    const QStringList tables{"scopes",  "calls",  "worst",       "counters",
                             "samples", "events", "event-types", "info"};
    std::mt19937 random(1);
    const auto any_place = [&] { return static_cast<qsizetype>(random()) % whole.size(); };
    int refused = 0;
    for (int round = 0; round < 160; ++round) {
      QByteArray spoilt = whole;
      for (int left = 1 << (round / 8 % 10); left > 0; --left)
        spoilt[any_place()] = static_cast<char>(random());
      if (round % 7 == 0) spoilt.truncate(any_place());
      const QString name = QString("%1.cyclescope").arg(round);
      box.write(name, spoilt);
      const Result result = box.run({"timeout", "60", "cyclescope", "report", name, "--table",
                                     tables[round % tables.size()], "--from", "0.3"});
      if (result.status == 0) continue;
      CHECK_CONTAINS(result.err, name);
      QCOMPARE(result.status, 2);
      ++refused;
    }
    QVERIFY(refused > 20);
  }
};

QTEST_GUILESS_MAIN(TestRecorder)
#include "test_recorder.moc"
