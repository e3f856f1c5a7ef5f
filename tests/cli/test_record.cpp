#include "faults/obedient.hpp"
#include "store/session.hpp"
#include "support/sandbox.hpp"

#include <pty.h>

#include <QThread>

#include <csignal>

using namespace cs::test;

class TestRecord : public QObject {
  Q_OBJECT

  // The kernel merges a signal with one of its kind that still waits.
  static void signal_and_await_receipt(const QProcess& process, int signal) {
    send_signal(process, signal);
    for (const QDeadlineTimer deadline(patience_ms); !deadline.hasExpired(); QThread::yieldCurrentThread()) {
      QFile status(QString("/proc/%1/status").arg(process.processId()));
      if (status.open(QIODevice::ReadOnly) && status.readAll().contains("ShdPnd:\t0000000000000000")) return;
    }
    fail("the signal was never taken");
  }

  static std::vector<cs::TimeRange> pauses_in(const Sandbox& box) {
    return cs::store::Session(box.path()).gaps(cs::Gap::Kind::pause);
  }

 private Q_SLOTS:
  void the_status_is_the_commands_or_says_what_failed_data() {
    QTest::addColumn<QStringList>("arguments");
    QTest::addColumn<int>("status");
    QTest::addColumn<QString>("message");
    QTest::newRow("exit") << QStringList{"--", "sh", "-c", "exit 7"} << 7 << "exited with status 7";
    QTest::newRow("no dashes") << QStringList{"sh", "-c", "exit 7"} << 7 << "exited with status 7";
    QTest::newRow("signal") << QStringList{"--", "sh", "-c", "kill -SEGV $$"} << 139 << "crashed";
    QTest::newRow("not found") << QStringList{"--", "no-such-program"} << 127 << "no-such-program";
    QTest::newRow("cannot run") << QStringList{"--", "/etc/passwd"} << 126 << "Permission denied";
    QTest::newRow("no command") << QStringList{} << 125 << "nothing to record";
    QTest::newRow("bad option") << QStringList{"--intervall", "1", "--", "true"} << 125
                                << "Did you mean '--interval'";
    QTest::newRow("bad counter") << QStringList{"-e", "page-fault", "--", "true"} << 125
                                 << "Did you mean 'page-faults'";
    QTest::newRow("bad interval") << QStringList{"-I", "0.5", "--", "true"} << 125 << "from 1 ms";
    QTest::newRow("bad duration") << QStringList{"-d", "soon", "--", "true"} << 125 << "'soon'";
  }
  void the_status_is_the_commands_or_says_what_failed() {
    QFETCH(QStringList, arguments);
    QFETCH(int, status);
    QFETCH(QString, message);
    const Sandbox box;
    box.write(Sandbox::session, "precious");
    const Result result = box.run(Sandbox::record_command(arguments));
    CHECK_CONTAINS(result.err, message);
    QCOMPARE(result.status, status);
    QCOMPARE(box.read(Sandbox::session) == "precious", status >= 125 && status <= 127);
    QCOMPARE(QDir(box.file("")).entryList(QDir::Files | QDir::Hidden), QStringList{Sandbox::session});
  }

  void an_existing_file_or_a_missing_folder_keeps_the_command_from_running() {
    const Sandbox box;
    box.write("old", "precious");
    for (const auto& [file, message] :
         {std::pair{"old", "use -f"}, std::pair{"nowhere/new", "No such file"}}) {
      const Result result = box.run({"cyclescope", "record", "-o", file, "--", "echo", "ran"});
      QCOMPARE(result.status, 125);
      QCOMPARE(result.out, "");
      CHECK_CONTAINS(result.err, message);
    }
    QCOMPARE(box.read("old"), "precious");
  }

  void arguments_and_streams_reach_the_command_untouched() {
    const Sandbox box;
    const auto recorder =
        box.start(Sandbox::record_command({"--", "sh", "-c", "cat; printf '[%s]' \"$@\"; echo oops >&2", "sh",
                                           "-o", "--", "", "[a,b]", "$HOME *"}));
    recorder->write("input\n");
    const Result result = finish(*recorder);
    QCOMPARE(result.out, "input\n[-o][--][][[a,b]][$HOME *]");
    QVERIFY(result.err.startsWith("oops\n"));
  }

  void the_command_inherits_no_blocked_signals_or_raised_limits() {
    const Sandbox box;
    const QString show = "grep -E 'Sig(Blk|Ign)|open files' -h /proc/self/status /proc/self/limits";
    const Result result = box.run(
        {"sh", "-c", "ulimit -Sn 300; " + show + " > plain; cyclescope record -o s.cyclescope -- " + show});
    QCOMPARE(result.out, box.read("plain"));
  }

  void without_a_file_the_session_goes_to_the_library() {
    const Sandbox box;
    for (int run = 0; run < 2; ++run) QCOMPARE(box.run({"cyclescope", "record", "--", "true"}).status, 0);
    QCOMPARE(QDir(box.file("data/cyclescope/sessions")).entryList({"true-*.cyclescope"}).size(), 2);
  }

  void a_duration_ends_the_command_and_its_children_with_status_zero() {
    const Sandbox box;
    const Result result = box.record(
        {"-d", "0.5", "--", "sh", "-c", "sleep 100 & echo $!; trap 'echo term; exit 3' TERM; wait"});
    QCOMPARE(result.out.section('\n', 1), "term\n");
    QFile stat("/proc/" + result.out.section('\n', 0, 0) + "/stat");
    QVERIFY(!stat.open(QIODevice::ReadOnly) || stat.readAll().contains(") Z"));
    QCOMPARE(box.info("ended_cleanly"), "yes");
    QVERIFY(box.info("duration_ns").toDouble() >= 0.5e9);
  }

  void a_command_that_ignores_sigterm_is_killed_two_seconds_later() {
    const Sandbox box;
    box.record({"-d", "0.5", "--", "sh", "-c", "trap '' TERM; exec sleep 100"});
    QCOMPARE(box.info("signal"), SIGKILL);
    QVERIFY(box.info("duration_ns").toDouble() >= 2.5e9);
  }

  void a_signal_leaves_a_complete_session_data() {
    QTest::addColumn<int>("signal");
    QTest::addColumn<bool>("to_group");
    QTest::newRow("Ctrl-C") << SIGINT << true;
    QTest::newRow("kill -INT") << SIGINT << false;
    QTest::newRow("kill") << SIGTERM << false;
    QTest::newRow("hangup") << SIGHUP << false;
  }
  void a_signal_leaves_a_complete_session() {
    QFETCH(int, signal);
    QFETCH(bool, to_group);
    const Sandbox box;
    const auto recorder = box.start(Sandbox::record_command({"--", "known_scopes", "flood", "1000"}));
    recorder->write("\n");
    await_line(*recorder, "done");
    kill(static_cast<pid_t>(recorder->processId()) * (to_group ? -1 : 1), signal);
    QVERIFY(recorder->waitForFinished());
    QCOMPARE(recorder->exitCode(), 128 + signal);
    QCOMPARE(box.report("scopes").integer("flood", "count"), 1000);
    QCOMPARE(box.info("ended_cleanly"), "yes");
  }

  void every_pause_is_a_gap_however_short() {
    const Sandbox box;
    const auto recorder = record_obedient(box);
    for (int pause = 0; pause < 20; ++pause) {
      for (const int signal : {SIGUSR1, SIGUSR2}) signal_and_await_receipt(*recorder, signal);
    }
    signal_and_await_receipt(*recorder, SIGUSR1);
    QTRY_COMPARE_WITH_TIMEOUT(pauses_in(box).size(), 21U, patience_ms);

    // The kernel hands over two that wait in the order of their numbers, which is the wrong one here.
    freeze(*recorder);
    for (const int signal : {SIGUSR2, SIGUSR1, SIGCONT}) send_signal(*recorder, signal);
    QTRY_COMPARE_WITH_TIMEOUT(pauses_in(box).size(), 22U, patience_ms);
    tell(*recorder, {"is-recorded 0", "work 5"});
    QCOMPARE(finish(*recorder).status, 0);
    QCOMPARE(box.info("calls"), 0);
    const std::vector<cs::TimeRange> pauses = pauses_in(box);
    for (std::size_t index = 1; index < pauses.size(); ++index)
      QVERIFY(pauses[index - 1].to <= pauses[index].from);
  }

  void of_two_recordings_to_one_path_one_is_refused_before_its_command_runs() {
    for (int round = 0; round < 5; ++round) {
      const Sandbox box;
      const auto start = [&](const char* word) {
        return box.start(Sandbox::record_command({"--", "sh", "-c", QString("echo %1; cat").arg(word)}));
      };
      const std::array recorders{start("first"), start("second")};
      const auto has_ended = [&](std::size_t index) {
        return recorders.at(index)->state() == QProcess::NotRunning;
      };
      QTRY_VERIFY_WITH_TIMEOUT(has_ended(0) || has_ended(1), patience_ms);
      QProcess& refused = *recorders.at(has_ended(0) ? 0 : 1);
      const Result recorded = finish(*recorders.at(has_ended(0) ? 1 : 0));
      QCOMPARE(refused.exitCode(), 125);
      QCOMPARE(refused.readAllStandardOutput(), "");
      const QString refusal = refused.readAllStandardError();
      CHECK_CONTAINS(refusal, "'s.cyclescope' is being recorded");
      QVERIFY(!refusal.contains("was written"));
      QCOMPARE(recorded.status, 0);
      CHECK_CONTAINS(box.info("command").toString(), "echo " + recorded.out.trimmed());
    }
  }

  void recordings_that_start_together_each_get_a_name_in_the_library() {
    const Sandbox box;
    box.run({"sh", "-c", "for run in 1 2 3 4; do cyclescope record -- true & done; wait"});
    QCOMPARE(QDir(box.file("data/cyclescope/sessions")).entryList(QDir::Files | QDir::Hidden).size(), 4);
  }

  void only_a_terminal_gets_a_status_line() {
    Sandbox box;
    box.set_variable("TERM", "xterm");
    QVERIFY(!box.record({"--", "sleep", "0.6"}).err.contains("recording"));
    int ours = 0;
    int theirs = 0;
    std::array<char, 256> name{};
    const winsize size{24, 80, 0, 0};
    QCOMPARE(openpty(&ours, &theirs, name.data(), nullptr, &size), 0);
    box.run({"sh", "-c",
             QString("cyclescope record -f -o s.cyclescope -d 1 -- cyclescope-demo 2>%1").arg(name.data())});
    close(theirs);
    QFile screen;
    QVERIFY(screen.open(ours, QIODevice::ReadOnly, QFileDevice::AutoCloseHandle));
    const QString shown = screen.readAll();
    CHECK_CONTAINS(shown,
                   QRegularExpression(R"(recording 0:00 · [0-9.]+( k)? calls · [0-9.]+ kB · \d+ lost)"));
    QVERIFY(shown.lastIndexOf("\033[r") > shown.lastIndexOf("recording"));
  }

  void the_demo_has_its_three_stalls_and_uses_under_a_core() {
    const Sandbox box;
    box.record({"-d", "3", "--", "cyclescope-demo"});
    const Rows scopes = box.report("scopes");
    for (const char* name : {"load_weights", "alloc_buffer", "conv2d"})
      QVERIFY2(scopes.integer(name, "max_ns") > 30 * scopes.integer(name, "p50_ns"), name);
    QVERIFY(box.report("event-types").integer("reload", "count") > 0);
    const Rows counters = box.report("counters");
    QVERIFY(counters.integer("queue depth", "samples") > 0);
    if (!is_sanitized) QVERIFY(counters.integer("task-clock", "total") < box.info("duration_ns").toInteger());
  }
};

QTEST_GUILESS_MAIN(TestRecord)
#include "test_record.moc"
