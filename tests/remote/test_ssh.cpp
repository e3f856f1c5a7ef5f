// `record --host` and `pull`, through the distribution's ssh and sshd.
#include "store/session.hpp"
#include "support/full_session.hpp"
#include "support/ssh_server.hpp"

#include <QRegularExpression>

#include <csignal>
#include <random>

using namespace cs;
using namespace cs::test;

namespace {

struct Machines {
  Machines() { near.set_variable("CYCLESCOPE_SSH", server.ssh_command()); }

  [[nodiscard]] static QStringList record(const QStringList& arguments) {
    return Sandbox::record_command(QStringList{"--host", SshServer::host} + arguments);
  }
  [[nodiscard]] static QStringList pull(const QStringList& arguments = {}) {
    return QStringList{"cyclescope", "pull", "far:s.cyclescope", "-o", Sandbox::session} + arguments;
  }
  [[nodiscard]] QString difference() const {
    return first_difference(server.sessions().value(0, server.far.file(Sandbox::session)).toStdString(),
                            near.path());
  }
  [[nodiscard]] Rows far_library() const {
    return parse_rows(
        near.run({"cyclescope", "list", "--sessions", "--host", "far", "--format", "json"}).out);
  }

  SshServer server;
  Sandbox near;
};

store::Progress progress_of(const std::filesystem::path& path) {
  return exists(path) ? store::Session(path).progress() : store::Progress();
}

void await(const std::function<bool()>& condition) {
  if (!QTest::qWaitFor(condition, patience_ms)) fail("that never came about");
}

void await_growth(const std::filesystem::path& path) {
  await([&, before = progress_of(path).end_ns] { return progress_of(path).end_ns > before; });
}

void obey(QProcess& program, const QByteArray& line) {
  program.write(line + '\n');
  await_line(program, "done");
}

}  // namespace

class SshTests : public QObject {
  Q_OBJECT

 private Q_SLOTS:
  void initTestCase() { SKIP_WITHOUT_SSHD(); }

  void a_command_gets_its_arguments_exactly_and_gives_back_its_output_and_status() {
    const Machines machines;
    const QStringList words{"",   "two words", "'\"\\", "$HOME `id` ; * ~ !", "line\nbreak", "--",
                            "-o", "ünï",       "[a,b]"};
    const Result result = machines.near.run(Machines::record(
        QStringList{"--", "sh", "-c", R"(printf '<%s>' "$@"; echo "in $PWD" > /dev/stderr; exit 7)", "sh"} +
        words));
    QCOMPARE(result.status, 7);
    QCOMPARE(result.out, "<" + words.join("><") + ">");
    CHECK_CONTAINS(result.err, "in " + QDir::cleanPath(machines.server.far.file(".")));
    QCOMPARE(machines.near.info("exit_status").toInt(), 7);
    QCOMPARE(machines.difference(), "");
    QVERIFY(QDir(machines.server.far.file("data/cyclescope/running")).isEmpty());
  }

  void the_far_side_records_with_the_options_that_were_given() {
    const Machines machines;
    const Result result = machines.near.run(Machines::record(
        {"-e", "page-faults", "-I", "20", "-m", "twice=2*page-faults", "--budget", "work.p99<1s",
         "--max-size", "5M", "--no-stacks", "--", "known_obedient", "work", "1234"}));
    QCOMPARE(result.status, 0);
    CHECK_CONTAINS(result.err, "work");
    QCOMPARE(machines.near.report("scopes").integer("work", "count"), 1234);
    QCOMPARE(machines.near.report("counters").texts("name"), (QStringList{"page-faults", "twice"}));
    QCOMPARE(machines.near.info("interval_ns").toInteger(), 20'000'000);
    QCOMPARE(machines.near.info("max_size_bytes").toInteger(), 5'000'000);
    QCOMPARE(machines.near.info("no_stacks").toString(), "on");
    QCOMPARE(machines.near.run({"cyclescope", "check", Sandbox::session}).status, 0);
  }

  void it_attaches_to_a_process_and_leaves_it_running() {
    const Machines machines;
    const auto program = machines.server.far.start({"known_obedient"});
    obey(*program, "work 1");
    const auto recorder =
        machines.near.start(Machines::record({"-p", QString::number(program->processId())}));
    await_growth(machines.near.path());
    obey(*program, "work 500");
    await([&] { return progress_of(machines.near.path()).calls == 500; });
    send_signal(*recorder, SIGINT);
    QCOMPARE(finish(*recorder).status, 0);
    obey(*program, "is-recorded 0");
    QCOMPARE(machines.difference(), "");
    finish(*program);
  }

  void pause_resume_and_an_interrupt_reach_the_far_side() {
    const Machines machines;
    const auto recorder = machines.near.start(Machines::record(
        {"--", "sh", "-c", "trap 'echo caught; exit 3' INT; echo ready; while :; do sleep 0.05; done"}));
    await_line(*recorder, "ready");
    await_growth(machines.near.path());
    send_signal(*recorder, SIGUSR1);
    await([&] { return machines.near.info("paused_ns").toInteger() > 0; });
    send_signal(*recorder, SIGUSR2);
    await([&] {
      store::Session session(machines.near.path());
      const store::Session::Snapshot snapshot(session);
      return session.gaps(Gap::Kind::pause).back().to < session.progress().end_ns - 300 * millisecond;
    });
    send_signal(*recorder, SIGINT);
    const Result result = finish(*recorder);
    QCOMPARE(result.out, "caught\n");
    QCOMPARE(result.status, 3);
    QCOMPARE(machines.server.connections(), 1);
    QCOMPARE(machines.difference(), "");
  }

  // The shell goes on only once its child has been interrupted too, and ssh must outlive them both.
  void ctrl_c_on_a_terminal_reaches_the_commands_whole_group() {
    const Machines machines;
    const auto terminal = machines.near.start({"script", "-qec",
                                               "exec cyclescope record -o s.cyclescope --host far -- sh -c "
                                               "'trap : INT; sh -c \"touch ready; exec sleep 300\"; exit $?'",
                                               "/dev/null"});
    // Until the first rows have been written, Ctrl-C would cancel the start.
    for (int step = 0; step < 2; ++step) await_growth(machines.near.path());
    await([&] { return exists(machines.server.far.path("ready")); });
    terminal->write("\x03");
    QVERIFY(terminal->waitForFinished(patience_ms));
    QCOMPARE(terminal->exitCode(), 128 + SIGINT);
    QCOMPARE(machines.server.connections(), 1);
    QCOMPARE(machines.difference(), "");
  }

  void an_output_that_is_closed_ends_the_command_as_it_would_here() {
    const Machines machines;
    const Result result = machines.near.run({"sh", "-c",
                                             "cyclescope record -o s.cyclescope --host far -- sh -c 'while "
                                             "echo y; do sleep 0.01; done' | head -1"});
    QCOMPARE(result.out, "y\n");
    QCOMPARE(machines.near.info("exit_status").toInt(), 128 + SIGPIPE);
  }

  void an_output_that_nobody_reads_holds_up_nothing_and_what_is_dropped_is_told() {
    const Machines machines;
    const auto pipeline =
        machines.near.start({"sh", "-c",
                             "cyclescope record -o s.cyclescope --host far -- head -c 300000000 /dev/zero | "
                             "(until [ -e go ]; do sleep 0.05; done; wc -c)"});
    await([&] { return progress_of(machines.near.path()).state == store::SessionState::finished; });
    machines.near.write("go", "");
    QVERIFY(pipeline->waitForFinished(patience_ms));
    const Result result = finish(*pipeline);
    const double dropped_mb = QRegularExpression("([0-9.]+) MB of the command's output were dropped")
                                  .match(result.err)
                                  .captured(1)
                                  .toDouble();
    CHECK_BETWEEN(result.out.toDouble() / 1e6 + dropped_mb, 299.9, 300.1);
    CHECK_BETWEEN(dropped_mb, 20, 40);
  }

  void twenty_cuts_lose_no_row_and_no_output() {
    Machines machines;
    const QString script =
        "n=0; until [ -e enough ]; do n=$((n + 1)); echo $n; known_obedient jitter 40000; sleep 0.02; done; "
        "echo $n > last";
    const auto recorder =
        machines.near.start(Machines::record({"--max-size", "2M", "--", "sh", "-c", script}));
    await_growth(machines.near.path());
    std::minstd_rand random(20);
    for (int cut = 0; cut < 20; ++cut) {
      const int before = machines.server.connections();
      machines.server.cut();
      await([&] { return machines.server.connections() > before; });
      // Most cuts wait for the login, so that they come in the middle of the rows.
      if (cut % 5 != 0) await_growth(machines.near.path());
      QTest::qWait(static_cast<int>(random() % 120));
    }
    await([&] { return !store::Session(machines.near.path()).thinned().empty(); });
    machines.server.far.write("enough", "");
    const Result result = finish(*recorder);
    QCOMPARE(result.status, 0);
    CHECK_CONTAINS(result.err, "the recording goes on there");
    CHECK_CONTAINS(result.err, "connected again");
    QCOMPARE(result.out, machines.near.run({"seq", machines.server.far.read("last").trimmed()}).out);
    QCOMPARE(machines.difference(), "");
    QVERIFY(!store::Session(machines.near.path()).thinned().empty());
  }

  void a_link_that_carries_nothing_holds_up_neither_the_recorder_nor_its_command() {
    Machines machines;
    const QString script =
        "until [ -e go ]; do sleep 0.02; done; head -c 8000000 /dev/urandom; known_obedient jitter 1500000";
    const auto recorder =
        machines.near.start(Machines::record({"--max-size", "2M", "--", "sh", "-c", script}));
    await_growth(machines.near.path());
    machines.server.limit_rate(0);
    machines.server.far.write("go", "");
    const std::filesystem::path far_path = machines.server.sessions().value(0).toStdString();
    await([&] { return progress_of(far_path).state == store::SessionState::finished; });
    CHECK_BETWEEN(file_size(far_path), 1, 2'000'000);
    recorder->setReadChannel(QProcess::StandardOutput);
    machines.server.limit_rate(INT64_MAX);
    QVERIFY(recorder->waitForFinished(patience_ms));
    QCOMPARE(recorder->readAllStandardOutput().size(), 8'000'000);
    QCOMPARE(machines.near.report("scopes").integer("jitter", "count"), 1'500'000);
    QCOMPARE(machines.difference(), "");
  }

  void a_recording_that_was_left_behind_is_found_stopped_and_pulled() {
    Machines machines;
    const auto recorder = machines.near.start(Machines::record({"--", "cyclescope-demo"}));
    await_growth(machines.near.path());
    machines.server.unplug();
    send_signal(*recorder, SIGTERM);
    const Result left = finish(*recorder);
    QCOMPARE(left.status, 125);
    machines.server.restore();

    const QJsonObject row = machines.far_library().value(0);
    QCOMPARE(row["state"].toString(), "recording");
    const QString pid = QString::number(row["recorder"].toInteger());
    CHECK_CONTAINS(left.err, "ssh far kill " + pid);
    QCOMPARE(machines.near.run({"sh", "-c", "$CYCLESCOPE_SSH far kill " + pid}).status, 0);
    const QStringList pull{"cyclescope", "pull",           "far:" + row["file"].toString(),
                           "-o",         Sandbox::session, "--follow"};
    QCOMPARE(machines.near.run(pull).status, 0);
    QCOMPARE(machines.near.info("ended_cleanly"), "yes");
    QCOMPARE(machines.difference(), "");
  }

  void a_killed_recorder_on_the_far_side_is_reported() {
    const Machines machines;
    const auto recorder =
        machines.near.start(Machines::record({"--", "sh", "-c", "while echo; do sleep 0.05; done"}));
    await_growth(machines.near.path());
    const int pid = machines.far_library().value(0)["recorder"].toInt();
    QVERIFY(pid > 0);
    kill(pid, SIGKILL);
    const Result result = finish(*recorder);
    QCOMPARE(result.status, 125);
    CHECK_CONTAINS(result.err, "its recorder was killed");
    QCOMPARE(machines.difference(), "");
  }

  void a_pull_that_was_killed_goes_on_where_it_stopped() {
    Machines machines;
    const auto recorder = machines.server.far.start(Sandbox::record_command({"--", "known_obedient"}));
    obey(*recorder, "jitter 2500000");
    await([&] { return progress_of(machines.server.far.path()).calls == 2'500'000; });
    auto pull = machines.near.start(Machines::pull({"--follow"}));
    await([&] { return progress_of(machines.near.path()).calls == 2'500'000; });
    QCOMPARE(progress_of(machines.near.path()).state, store::SessionState::recording);
    CHECK_CONTAINS(machines.near.run(Machines::pull()).err, "is being recorded or pulled");
    send_signal(*pull, SIGKILL);
    finish(*pull);
    QCOMPARE(progress_of(machines.near.path()).state, store::SessionState::ended_early);

    const std::int64_t first_bytes = machines.server.sent_bytes();
    pull = machines.near.start(Machines::pull({"--follow"}));
    obey(*recorder, "work 10");
    QCOMPARE(finish(*recorder).status, 0);
    QCOMPARE(finish(*pull).status, 0);
    CHECK_BETWEEN(5 * (machines.server.sent_bytes() - first_bytes), 1, first_bytes);
    QCOMPARE(machines.difference(), "");
  }

  void a_pull_that_does_not_follow_ends_with_what_there_is() {
    const Machines machines;
    const auto recorder = machines.server.far.start(Sandbox::record_command({"--", "known_obedient"}));
    obey(*recorder, "work 42");
    await([&] { return progress_of(machines.server.far.path()).calls == 42; });
    const Result result = machines.near.run({"cyclescope", "pull", "far:~/s.cyclescope"});
    QCOMPARE(result.status, 0);
    CHECK_CONTAINS(result.err, "has not finished");
    QCOMPARE(machines.near.report("scopes").integer("work", "count"), 42);
    finish(*recorder);
  }

  void a_file_that_is_not_a_copy_is_replaced_only_with_f() {
    const Machines machines;
    make_full_session(machines.server.far.path());
    machines.near.record({"--", "true"});
    const QByteArray before = machines.near.read(Sandbox::session);
    CHECK_CONTAINS(machines.near.run(Machines::pull()).err, "is not a copy of that session; use -f");
    QCOMPARE(machines.near.read(Sandbox::session), before);
    QCOMPARE(machines.near.run(Machines::pull({"-f"})).status, 0);
    QCOMPARE(machines.difference(), "");
  }

  void a_chatty_profile_and_an_odd_remote_path_do_no_harm() {
    const Machines machines;
    make_full_session(machines.server.far.path());
    const QString program = "it's $here/cyclescope";
    machines.server.far.write(
        program, "#!/bin/sh\nseq 5000; printf 'no newline \\1\\2'; echo oops >&2; exec cyclescope \"$@\"\n");
    machines.server.far.run({"chmod", "+x", program});
    const Result result = machines.near.run(Machines::pull({"--remote-path", "~/" + program}));
    QCOMPARE(result.status, 0);
    QVERIFY(!result.err.contains("oops"));
    QCOMPARE(machines.difference(), "");
  }

  void each_failure_names_its_cause_and_writes_nothing_data() {
    QTest::addColumn<QString>("ssh");
    QTest::addColumn<QString>("command");
    QTest::addColumn<int>("status");
    QTest::addColumn<QString>("message");
    const auto row = [](const char* name, const char* command, int status, const char* message,
                        const char* ssh = "%1") {
      QTest::newRow(name) << ssh << command << status << message;
    };
    row("no cyclescope", "record --host far --remote-path /no/cyclescope -- true", 125,
        "install the cyclescope package there");
    row("old cyclescope", "record --host far --remote-path ./old -- true", 125, "too old");
    row("refused login", "record --host nobody@far -- true", 125, "cannot log in to nobody@far",
        "%1 -o PubkeyAuthentication=no");
    row("no ssh", "pull far:s.cyclescope", 2, "cannot run ssh", "no-such-ssh");
    row("option as host", "record --host=-oProxyCommand=false -- true", 125, "is not a machine's name");
    row("option after user", "pull me@-oProxyCommand=false:s", 2, "is not a machine's name");
    row("no host", "pull s.cyclescope", 2, "[USER@]HOST:FILE");
    row("no command", "record --host far -- no-such-command", 127, "on far: cannot run 'no-such-command'");
    row("no counter", "record --host far -e page-falts -- true", 125, "Did you mean 'page-faults'?");
    row("no file", "pull far:missing.cyclescope", 2, "on far: cannot open 'missing.cyclescope'");
    row("not a session", "pull far:old", 2, "is not a cyclescope session");
    row("truncated", "pull far:s.cyclescope", 2, "the connection to far was lost");
    row("garbled", "pull far:s.cyclescope", 2, "garbled", "sh -c '%1 \"$@\" | stdbuf -o0 tr Z Y' sh");
  }
  void each_failure_names_its_cause_and_writes_nothing() {
    QFETCH(QString, ssh);
    QFETCH(const QString, command);
    Machines machines;
    machines.near.set_variable("CYCLESCOPE_SSH", ssh.replace("%1", machines.server.ssh_command()));
    make_full_session(machines.server.far.path());
    // The first release says this of any command that it lacks.
    machines.server.far.write(
        "old",
        "#!/bin/sh\necho \"cyclescope: there is no command '$1'. Did you mean 'report'?\" >&2; exit 2\n");
    machines.server.far.run({"chmod", "+x", "old"});
    if (QTest::currentDataTag() == QByteArray("truncated")) machines.server.cut_after(9000);
    const Result result = machines.near.run(QStringList{"cyclescope"} + command.split(' '));
    QFETCH(const QString, message);
    CHECK_CONTAINS(result.err, message);
    QTEST(result.status, "status");
    QCOMPARE(machines.near.run({"find", ".", "-type", "f"}).out, "");
    QCOMPARE(machines.server.sessions(), QStringList());
  }

  void list_and_doctor_tell_of_the_far_side() {
    const Machines machines;
    machines.server.far.run({"cyclescope", "record", "--", "known_obedient", "work", "5"});
    QCOMPARE(machines.far_library().value(0)["calls"].toInt(), 5);
    QCOMPARE(machines.far_library().value(0)["recorder"], QJsonValue());
    QCOMPARE(
        parse_rows(machines.near.run({"cyclescope", "list", "--sessions", "--format", "json"}).out).size(),
        0);
    CHECK_CONTAINS(machines.near.run({"cyclescope", "list", "--host", "far", "fault"}).out, "page-faults");
    CHECK_CONTAINS(machines.near.run({"cyclescope", "doctor", "--host", "far"}).out, "Timing (--time)");
  }
};

QTEST_GUILESS_MAIN(SshTests)
#include "test_ssh.moc"
