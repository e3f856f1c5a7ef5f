// Daemons under --wait-all, and what the systemd unit runs.
#include "kernel/proc_file.hpp"
#include "record/family.hpp"
#include "record/recording.hpp"
#include "record/session_info.hpp"
#include "support/sandbox.hpp"

#include <QStandardPaths>

#include <csignal>

using namespace cs::test;

class TestServices : public QObject {
  Q_OBJECT

  // A shell command that leaves `daemon` running after a double fork, in a session of its own, and with no
  // descriptors. The daemon's id is in the file 'pid'.
  static QString daemonize(const QString& daemon) {
    return "(setsid bash -c 'for fd in /proc/$$/fd/*; do eval \"exec ${fd##*/}>&-\"; done; "
           "exec </dev/null >/dev/null 2>&1; echo $$ >new; mv new pid; " +
           daemon + "' &)";
  }

  static pid_t await_daemon(const Sandbox& box) {
    if (!QTest::qWaitFor([&] { return QFile::exists(box.file("pid")); }, patience_ms))
      fail("the daemon never started");
    return box.read("pid").toInt();
  }

  static bool is_running(pid_t pid) {
    return !cs::record::has_ended(cs::kernel::read_file("/proc/" + std::to_string(pid) + "/stat"));
  }

  // Its systemctl gives the process in the file 'main'.
  static std::unique_ptr<QProcess> follow(const Sandbox& box, const QStringList& arguments) {
    box.write("bin/systemctl", "#!/bin/sh\ncat '" + box.file("main").toUtf8() + "'\n");
    QFile::setPermissions(box.file("bin/systemctl"), QFile::ReadOwner | QFile::WriteOwner | QFile::ExeOwner);
    return box.start(QStringList{"sh", "-c", R"(PATH=$PWD/bin:$PATH exec "$0" "$@")",
                                 QString(SOURCE_DIR "/packaging/cyclescope-follow"), "ours.service", "kept"} +
                     arguments);
  }

  static QJsonValue latest(const Sandbox& box, const QString& table, const QString& row,
                           const QString& column) {
    const Result result =
        box.run({"cyclescope", "report", "kept/latest.cyclescope", "--table", table, "--format", "json"});
    return result.status == 0 ? parse_rows(result.out).named(row).value(column) : QJsonValue();
  }

  static QStringList kept(const Sandbox& box) { return QDir(box.file("kept")).entryList({"0*"}); }

 private Q_SLOTS:
  void a_daemons_calls_and_counts_are_recorded_data() { add_a_row_for_each_of_the_rights(); }
  void a_daemons_calls_and_counts_are_recorded() {
    QFETCH(Rights, rights);
    const Sandbox box;
    const QString daemon = "sleep 0.3; head -c 50000000 /dev/zero; known_scopes nested 50; exit 7";
    const Result result = box.run(
        Sandbox::record_command({"--wait-all", "-e", "write-bytes,task-clock", "--", "sh", "-c",
                                 "head -c 20000000 /dev/zero >/dev/null; " + daemonize(daemon) + "; exit 3"}),
        rights);
    QCOMPARE(result.status, 3);
    QCOMPARE(box.info("exit_status").toInteger(), 3);
    QCOMPARE(box.info("last_exit_status").toInteger(), 7);
    QCOMPARE(box.report("scopes").integer("inner", "count"), 150);
    const Rows counters = box.report("counters");
    QVERIFY(counters.integer("task-clock", "total") > 0);
    CHECK_BETWEEN(counters.integer("write-bytes", "total"), 70'000'000, 70'100'000);
    QVERIFY(!result.err.contains("--wait-all"));
    QVERIFY(cs::record::options_recorded_in(box.path()).wait_all);
  }

  void redis_is_followed_into_the_background_and_ctrl_c_shuts_it_down() {
    // One file holds all of Debian's redis programs, and the name that it is run by chooses one.
    const QString program = QStandardPaths::findExecutable("redis-check-rdb");
    if (program.isEmpty()) QSKIP("redis-tools is not installed");
    if (!perf_works(Rights::no_root)) QSKIP("this machine refuses perf events without root");
    const Sandbox box;
    QFile::link(program, box.file("redis-server"));
    const auto recorder = box.start(
        Sandbox::record_command({"--wait-all", "-d", "200", "--", "./redis-server", "--daemonize", "yes",
                                 "--port", "0", "--unixsocket", "socket", "--pidfile", "pid", "--logfile",
                                 "log", "--save", "", "--enable-debug-command", "yes"}),
        Rights::no_root);
    const auto ask = [&](const QStringList& words) {
      return box.run(QStringList{"redis-cli", "-s", "socket"} + words).out;
    };
    QTRY_COMPARE_WITH_TIMEOUT(ask({"ping"}), "PONG\n", patience_ms);
    ask({"-r", "200", "-i", "0.002", "ping"});
    ask({"debug", "sleep", "0.3"});
    ask({"-r", "20", "-i", "0.002", "ping"});
    const pid_t daemon = await_daemon(box);
    send_signal(*recorder, SIGINT);
    QCOMPARE(finish(*recorder).status, 0);
    CHECK_CONTAINS(box.read("log"), "Received SIGINT");
    const Rows worst = box.report("worst", {"--name", QString("turn: redis-server (%1)").arg(daemon)});
    CHECK_CONTAINS(worst.texts("stack").join('\n'), "debugCommand");
    QVERIFY(box.report("counters").named("resident-memory")["mean"].toDouble() > 1e6);
  }

  void stopping_ends_the_daemon_too_data() {
    QTest::addColumn<QString>("start");
    QTest::newRow("by SIGTERM") << "";
    QTest::newRow("by SIGKILL") << "trap '' TERM; ";
  }
  void stopping_ends_the_daemon_too() {
    QFETCH(const QString, start);
    const Sandbox box;
    const auto recorder = box.start(Sandbox::record_command(
        {"--wait-all", "--", "sh", "-c", start + daemonize("exec sleep 200") + "; touch left"}));
    const pid_t pid = await_daemon(box);
    QTRY_VERIFY_WITH_TIMEOUT(QFile::exists(box.file("left")), patience_ms);
    send_signal(*recorder, SIGTERM);
    finish(*recorder);
    QVERIFY(!is_running(pid));
    QCOMPARE(box.info("ended_by").toString(), "stop");
  }

  void an_interrupt_reaches_a_daemon_that_has_stayed_in_our_group() {
    const Sandbox box;
    // A shell would start it with SIGINT ignored.
    const auto recorder = box.start(Sandbox::record_command(
        {"--wait-all", "--", "perl", "-e",
         R"($parent = $$; exit if fork; select(undef, undef, undef, 0.01) while kill(0, $parent); $| = 1; print "alone\n"; sleep 200)"}));
    await_line(*recorder, "alone");
    send_signal(*recorder, SIGINT);
    QCOMPARE(finish(*recorder).status, 0);
    QCOMPARE(box.info("last_exit_status").toInteger(), 128 + SIGINT);
  }

  void a_killed_reaper_is_reported_and_gives_no_exit_status() {
    const Sandbox box;
    const auto recorder =
        box.start(Sandbox::record_command({"--wait-all", "--", "sh", "-c", daemonize("exec sleep 200")}));
    const pid_t daemon = await_daemon(box);
    for (const pid_t reaper : cs::record::children_of(static_cast<pid_t>(recorder->processId())))
      kill(reaper, SIGKILL);
    const Result result = finish(*recorder);
    QVERIFY(is_running(daemon));
    kill(daemon, SIGKILL);
    QCOMPARE(result.status, 125);
    CHECK_CONTAINS(result.err, "cs-reaper was killed");
    QCOMPARE(box.info("ended_by").toString(), "reaper-killed");
    QVERIFY(!box.info("exit_status").isDouble());
  }

  void a_killed_recorder_leaves_the_daemon_running_and_no_reaper() {
    const Sandbox box;
    const auto recorder =
        box.start(Sandbox::record_command({"--wait-all", "--", "sh", "-c", daemonize("exec sleep 200")}));
    const pid_t daemon = await_daemon(box);
    const std::set<pid_t> reapers = cs::record::children_of(static_cast<pid_t>(recorder->processId()));
    QCOMPARE(reapers.size(), 1U);
    recorder->kill();
    finish(*recorder);
    QTRY_VERIFY_WITH_TIMEOUT(!is_running(*reapers.begin()), patience_ms);
    QVERIFY(is_running(daemon));
    kill(daemon, SIGKILL);
  }

  void the_other_children_of_a_process_that_records_are_left_alone() {
    const Sandbox box;
    const Sandbox elsewhere;
    const cs::record::LocalRecording recording(
        {.output = box.path(),
         .command = {"sh", "-c", daemonize("until test -e end; do sleep 0.05; done").toStdString()},
         .directory = box.path("."),
         .wait_all = true});
    await_daemon(box);
    QCOMPARE(elsewhere.run({"sh", "-c", daemonize("exec sleep 200") + "; exit 5"}).status, 5);
    const pid_t other = await_daemon(elsewhere);
    QVERIFY(!recording.status().ended);
    box.write("end", "");
    QTRY_VERIFY_WITH_TIMEOUT(recording.status().ended, patience_ms);
    QVERIFY(is_running(other) && cs::record::parent_of(other) != getpid());
    kill(other, SIGKILL);
  }

  void without_the_flag_a_daemon_gets_a_hint_data() { add_a_row_for_each_of_the_rights(); }
  void without_the_flag_a_daemon_gets_a_hint() {
    QFETCH(Rights, rights);
    const Sandbox box;
    const Result result = box.record(
        {"--", "sh", "-c", daemonize("exec sleep 200") + "; until test -e pid; do sleep 0.01; done"}, rights);
    const pid_t daemon = await_daemon(box);
    QVERIFY(is_running(daemon));
    kill(daemon, SIGKILL);
    CHECK_CONTAINS(result.err, QRegularExpression("the command left \\d descendants? running; --wait-all"));
    QVERIFY(!box.record({"--", "sh", "-c", "sleep 0.1 & wait"}, rights).err.contains("--wait-all"));
    QVERIFY(!cs::record::options_recorded_in(box.path()).wait_all);
  }

  void wait_all_needs_a_command_that_can_run() {
    const Sandbox box;
    QCOMPARE(box.run(Sandbox::record_command({"--wait-all", "--", "no-such-program"})).status, 127);
    const Result attached = box.run(Sandbox::record_command({"--wait-all", "-p", QString::number(getpid())}));
    QCOMPARE(attached.status, 125);
    CHECK_CONTAINS(attached.err, "cannot go with -p");
    QVERIFY(!QFile::exists(box.file(Sandbox::session)));
  }

  void each_run_of_a_service_gets_a_session_and_the_last_few_are_kept() {
    const Sandbox box;
    box.write("main", "0\n");
    box.write("kept/mine.cyclescope", "a user's copy");
    const auto follower = follow(box, {"2", "--max-size", "2M"});
    std::unique_ptr<QProcess> service;
    for (int run = 1; run <= 3; ++run) {
      if (service) finish(*service);
      service = box.start({"known_obedient"});
      box.write("main", QByteArray::number(service->processId()));
      QTRY_COMPARE_WITH_TIMEOUT(latest(box, "info", "pid", "value").toInteger(), service->processId(),
                                patience_ms);
      service->write("work " + QByteArray::number(100 * run) + "\n");
      QTRY_COMPARE_WITH_TIMEOUT(latest(box, "scopes", "work", "count").toInteger(), 100 * run, patience_ms);
    }
    CHECK_CONTAINS(finish(*follow(box, {"2"})).err, "another cyclescope-follow");
    send_signal(*follower, SIGTERM);
    QCOMPARE(finish(*follower).status, 0);
    CHECK_CONTAINS(kept(box).join(' '),
                   QRegularExpression("^00000002-\\w+.cyclescope 00000003-\\w+.cyclescope$"));
    QCOMPARE(box.read("kept/mine.cyclescope"), "a user's copy");
    QCOMPARE(latest(box, "info", "ended_by", "value").toString(), "stop");
    QCOMPARE(latest(box, "info", "max_size_bytes", "value").toInteger(), 2'000'000);
    QCOMPARE(service->state(), QProcess::Running);
    QCOMPARE(finish(*service).status, 0);
  }

  void a_recorder_that_cannot_start_costs_no_session() {
    const Sandbox box;
    const auto service = box.start({"known_obedient"});
    box.write("main", QByteArray::number(service->processId()));
    const QString old = "00000007-20260101T000000Z.cyclescope";
    box.write("kept/" + old, "old");
    const auto failing = follow(box, {"1", "--max-size", "1k"});
    const Result result = finish(*failing);
    QCOMPARE(result.status, 125);
    CHECK_CONTAINS(result.err, "at least 2M");
    CHECK_CONTAINS(finish(*follow(box, {"0"})).err, "KEEP is a number");
    QCOMPARE(kept(box), QStringList{old});
    QCOMPARE(finish(*service).status, 0);
  }

  void the_unit_is_valid_and_has_no_tie_to_its_service() {
    if (QStandardPaths::findExecutable("systemd-analyze").isEmpty()) QSKIP("systemd is not installed");
    QFile file(SOURCE_DIR "/packaging/cyclescope@.service");
    QVERIFY(file.open(QIODevice::ReadOnly));
    QByteArray unit = file.readAll();
    QVERIFY(!QString(unit).contains(QRegularExpression("\n(After|Before|BindsTo|PartOf|Wants|Requires)=")));
    const Sandbox box;
    box.write("cyclescope@ours.service", unit.replace("ExecStart=", "ExecStart=" SOURCE_DIR "/packaging/"));
    const Result result =
        box.run({"systemd-analyze", "verify", "--man=no", box.file("cyclescope@ours.service")});
    QVERIFY2(result.status == 0 && !result.err.contains("cyclescope@"), qPrintable(result.err));
  }
};

QTEST_GUILESS_MAIN(TestServices)
#include "test_services.moc"
