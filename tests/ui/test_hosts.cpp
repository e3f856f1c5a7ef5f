#include "core/known_hosts.hpp"
#include "dialogs/askpass.hpp"
#include "driver.hpp"
#include "record/session_info.hpp"
#include "store/library.hpp"
#include "support/made_session.hpp"
#include "support/ssh_server.hpp"
#include "widgets/cost_table.hpp"

#include <QMenu>
#include <QMessageBox>
#include <QPlainTextEdit>
#include <QPushButton>
#include <QThreadPool>
#include <QToolButton>

using namespace cs;
using namespace cs::test;
using namespace cs::ui;

#define EVENTUALLY(condition) QTRY_VERIFY_WITH_TIMEOUT(condition, patience_ms)

namespace {

// The window, and a host that it can reach.
struct Desk {
  explicit Desk(const QString& passphrase = {}) : server(passphrase) {
    qputenv("CYCLESCOPE_SSH", server.ssh_command().toUtf8());
    qunsetenv("SSH_ASKPASS");
    user.window->resize(1366, 768);
  }
  ~Desk() {
    user.window.reset();
    QThreadPool::globalInstance()->waitForDone();
  }
  Desk(const Desk&) = delete;
  Desk& operator=(const Desk&) = delete;

  void pick(const QString& chooser, const QString& item) const {
    QMenu* menu = user.find<QToolButton>(chooser)->menu();
    Q_EMIT menu->aboutToShow();
    for (QAction* action : menu->actions()) {
      if (action->text().remove('&') == item) return action->trigger();
    }
    fail("the menu has no " + item);
  }

  void launch(const QString& command) const {
    user.window->choose_host({SshServer::host});
    user.find<QLineEdit>("command")->setText(command);
    user.click("record");
  }

  void list_sessions() const {
    remember_host({{SshServer::host}});
    user.click("sessions_button");
    pick("sessions_machine", "far");
  }

  // It answers with `passphrase`, and notes each prompt in the file "asked".
  void set_askpass(const QByteArray& passphrase) const {
    user.box.write("askpass", "#!/bin/sh\necho \"$1\" >> \"${0%/*}/asked\"\necho " + passphrase + "\n");
    QFile::setPermissions(user.box.file("askpass"), QFile::ReadOwner | QFile::WriteOwner | QFile::ExeOwner);
    qputenv("SSH_ASKPASS", user.box.file("askpass").toUtf8());
  }

  [[nodiscard]] bool is_in_state(const QString& state) const {
    return user.window->dashboard() != nullptr && user.text("state").contains(state);
  }
  [[nodiscard]] bool says(const QString& label, const QString& part) const {
    return user.find(label)->isVisible() && user.text(label).contains(part);
  }
  [[nodiscard]] Nanos end_ns() const { return user.session().outline().digest.progress.end_ns; }
  [[nodiscard]] bool has_counter(const QString& name) const {
    return user.column("counter_list").contains(name);
  }

  SshServer server;
  Driver user;
};

// Has `answer` deal with the dialog that the window opens by itself, some time from now.
void await_dialog(const std::function<void(QDialog&)>& answer) {
  bool is_answered = false;
  QTimer timer;
  QObject::connect(&timer, &QTimer::timeout, [&] {
    auto* dialog = qobject_cast<QDialog*>(QApplication::activeModalWidget());
    if (dialog != nullptr && !std::exchange(is_answered, true)) answer(*dialog);
  });
  timer.start(10);
  if (!QTest::qWaitFor([&] { return is_answered; }, patience_ms)) fail("no dialog opened");
}

}  // namespace

class TestHosts : public QObject {
  Q_OBJECT

 private Q_SLOTS:
  void init() { SKIP_WITHOUT_SSHD(); }

  void a_host_is_added_runs_a_command_runs_it_again_and_is_forgotten() {
    Desk desk;
    Driver& user = desk.user;
    user.find<QLineEdit>("folder")->setText("/only/here");
    user.in_dialog([&] { desk.pick("machine", "Another machine…"); },
                   [](QDialog&) {
                     Driver::type("far\t");
                     Driver::type(BUILD_DIR "/bin/cyclescope");
                     QTest::keyClick(QApplication::focusWidget(), Qt::Key_Return);
                   });
    QVERIFY(!user.find("browse")->isVisible());
    user.find<QLineEdit>("command")->setText("ls ~/x");
    user.click("record");
    CHECK_CONTAINS(user.text("problem"), "~ works only in the folder");
    QCOMPARE(desk.server.connections(), 0);

    user.find<QLineEdit>("command")->setText("sh -c 'echo \"$0\" | tee -a runs; exit 3' 'a  $b'");
    user.find<QLineEdit>("duration")->setText("600");
    user.find<QLineEdit>("size_limit")->setText("50");
    user.click("record");
    QVERIFY(desk.says("link_text", "Connecting to far"));
    EVENTUALLY(desk.is_in_state("exited with status 3") && user.find("run_again_button")->isVisible());
    QVERIFY(desk.says("host", "far") && !user.find("link")->isVisible());
    user.click_tab("Output");
    QCOMPARE(user.find<QPlainTextEdit>("output")->toPlainText(), "a  $b\n");
    const std::filesystem::path first = user.session().path();
    user.click("run_again_button");
    EVENTUALLY(user.session().path() != first && user.find("run_again_button")->isVisible());
    QCOMPARE(desk.server.far.read("runs"), "a  $b\na  $b\n");
    const record::Options kept = record::options_recorded_in(user.session().path());
    QVERIFY(kept.duration_ns == 600 * second && kept.max_size_bytes == 50'000'000);

    user.start();
    QCOMPARE(user.find<QToolButton>("machine")->text(), "far ▾");
    QCOMPARE(known_host("far").host.program, BUILD_DIR "/bin/cyclescope");
    desk.pick("machine", "Forget far");
    QVERIFY(known_hosts().empty() && user.find("browse")->isVisible());
    user.open(first);
    QVERIFY(desk.says("host", "far"));
    QString question;
    user.in_dialog([&] { user.click("run_again_button"); },
                   [&](QDialog& dialog) {
                     question = qobject_cast<QMessageBox*>(&dialog)->text();
                     dialog.reject();
                   });
    CHECK_CONTAINS(question, " on far?");
  }

  void a_live_recording_outlasts_a_cut_and_takes_every_order() {
    Desk desk;
    const Driver& user = desk.user;
    desk.launch("sleep 100");
    EVENTUALLY(desk.is_in_state("recording") && desk.has_counter("page-faults"));

    desk.server.unplug();
    EVENTUALLY(desk.says("link_text", "far, which goes on recording"));
    const Nanos cut_ns = desk.end_ns();
    desk.server.restore();
    EVENTUALLY(!user.find("link")->isVisible() && desk.end_ns() > cut_ns + second / 2);

    user.click_row("counter_list", static_cast<int>(user.column("counter_list").indexOf("page-faults")));
    user.find<QAction>("remove_counter")->trigger();
    user.click("pause_button");
    EVENTUALLY(desk.is_in_state("paused"));
    user.click("pause_button");
    EVENTUALLY(desk.is_in_state("recording"));
    const Nanos resumed_ns = desk.end_ns();
    EVENTUALLY(desk.end_ns() > resumed_ns + second / 2);
    QVERIFY(!desk.has_counter("major-faults"));
    user.in_dialog([&] { user.find<QAction>("add_counter")->trigger(); },
                   [&](QDialog&) {
                     Driver::type("major-faults");
                     EVENTUALLY(user.column("catalogue").contains("major-faults"));
                     user.click("accept");
                   });
    EVENTUALLY(desk.has_counter("major-faults"));

    user.click("stop_button");
    EVENTUALLY(desk.is_in_state("stopped") && user.find("run_again_button")->isVisible());
    QVERIFY(!user.find("banner")->isVisible());
    QCOMPARE(first_difference(user.session().path(), desk.server.sessions().value(0).toStdString()), "");
    std::filesystem::create_symlink(user.session().path(), user.box.path());
    const Rows counters = user.box.report("counters");
    CHECK_BETWEEN(counters.integer("page-faults", "samples"), 1,
                  counters.integer("task-clock", "samples") - 1);

    // The host's list leads to the copy that the recording has made.
    desk.list_sessions();
    EVENTUALLY(user.column("host_sessions").size() == 1);
    user.click("pull_session_button");
    EVENTUALLY(user.window->dashboard()->isVisible());
    QCOMPARE(store::library_sessions().size(), 1U);
  }

  void closing_stops_the_recording_or_says_where_it_was_left() {
    Desk desk;
    Driver& user = desk.user;
    desk.launch("sleep 100");
    EVENTUALLY(desk.is_in_state("recording"));
    user.window->close();
    EVENTUALLY(!user.window->isVisible());
    CHECK_CONTAINS(desk.server.far.run({"cyclescope", "list", "--sessions"}).out, "stopped");

    user.start();
    desk.launch("sleep 100");
    EVENTUALLY(desk.is_in_state("recording"));
    desk.server.unplug();
    EVENTUALLY(desk.says("link_text", "Not connected"));
    user.window->close();
    QString told;
    await_dialog([&](QDialog& dialog) {
      told = qobject_cast<QMessageBox*>(&dialog)->text();
      dialog.reject();
    });
    EVENTUALLY(!user.window->isVisible());
    const QString recorder = told.section("ssh far kill ", 1).section('\n', 0, 0);
    QVERIFY2(recorder.toInt() > 0, qPrintable(told));
    QCOMPARE(desk.server.far.run({"sh", "-c", "kill " + recorder}).status, 0);
    CHECK_CONTAINS(told, "cyclescope pull far:");
    EVENTUALLY(desk.server.far.run({"cyclescope", "list", "--sessions"}).out.count("stopped") == 2);
  }

  void a_slow_link_is_told_of_and_need_not_be_waited_for() {
    Desk desk;
    const Driver& user = desk.user;
    desk.launch("sleep 100");
    EVENTUALLY(desk.is_in_state("recording"));
    // So little is held up that the far side has sent it all, and takes the copy to be up to date.
    desk.server.limit_rate(200);
    EVENTUALLY(desk.says("link_text", "Catching up with far"));
    desk.server.limit_rate(INT64_MAX);
    EVENTUALLY(!user.find("link")->isVisible());

    desk.server.limit_rate(0);
    user.click("stop_button");
    EVENTUALLY(user.find("link_action")->isVisible());
    QCOMPARE(user.find<QToolButton>("link_action")->text(), "Stop waiting");
    user.click("link_action");
    EVENTUALLY(desk.says("banner_text", "To get the rest: cyclescope pull far:"));
  }

  void a_start_that_is_cancelled_as_the_link_dies_says_where_to_look() {
    Desk desk;
    const Driver& user = desk.user;
    // Only the greeting gets through, so the command starts and the window never hears of it.
    desk.server.far.write("mute", "#!/bin/sh\ncyclescope agent | { head -n 1; cat > /dev/null; }\n");
    desk.server.far.run({"chmod", "+x", "mute"});
    user.window->choose_host({SshServer::host, "./mute"});
    user.find<QLineEdit>("command")->setText("sleep 100");
    user.click("record");
    EVENTUALLY(desk.server.sessions().size() == 1);
    desk.server.unplug();
    user.click("link_action");
    EVENTUALLY(desk.says("banner_text", "cyclescope list --sessions --host far --remote-path ./mute"));
    QVERIFY(user.text("banner_text").endsWith("./mute"));
  }

  void the_reason_for_a_missing_counter_names_the_host() {
    Desk desk;
    const Driver& user = desk.user;
    if (!user.box.run({"cyclescope", "doctor"}).out.contains("this machine has no hardware counters"))
      QSKIP("this machine has hardware counters");
    desk.launch("true");
    EVENTUALLY(desk.is_in_state("ended after") && desk.says("footnotes", "far has no hardware counters"));
    CHECK_CONTAINS(user.box
                       .run({"env", "CYCLESCOPE_SSH=" + desk.server.ssh_command(), "cyclescope", "doctor",
                             "--host", "far"})
                       .out,
                   "far has no hardware counters");
  }

  void connecting_can_be_cancelled_and_a_failure_is_explained() {
    Desk desk;
    const Driver& user = desk.user;
    desk.server.limit_rate(0);
    desk.launch("touch ran");
    EVENTUALLY(desk.server.connections() == 1);
    user.click("link_action");
    QVERIFY(!user.find("link")->isVisible());
    QThreadPool::globalInstance()->waitForDone();
    desk.server.limit_rate(INT64_MAX);

    desk.launch("no-such-program");
    EVENTUALLY(desk.says("problem", "On far: cannot run 'no-such-program'"));
    user.window->choose_host({SshServer::host, "/no/cyclescope"});
    user.find<QTabBar>("targets")->setCurrentIndex(1);
    EVENTUALLY(user.find<QToolButton>("answer_action")->text() == "Ask again");
    CHECK_CONTAINS(user.find("answer_notice")->findChildren<QLabel*>().value(1)->text(),
                   "Cannot run '/no/cyclescope' on far");
    QVERIFY(!QFile::exists(desk.server.far.file("ran")) && store::library_sessions().empty());
  }

  void the_lists_are_the_hosts_and_cost_one_passphrase_between_them() {
#if !defined(__x86_64__)
    QSKIP("functions are timed only on x86-64");
#endif
    Desk desk("sesame");
    const Driver& user = desk.user;
    desk.set_askpass("sesame");
    QDir(desk.server.far.file(".")).mkdir("bin");
    QFile::copy(BUILD_DIR "/bin/known_planted", desk.server.far.file("bin/only-there"));
    user.window->choose_host({SshServer::host});
    user.find<QLineEdit>("command")->setText("./only-there");
    user.find<QLineEdit>("folder")->setText("~/bin");
    user.in_dialog([&] { user.click("choose_timed"); },
                   [&](QDialog&) {
                     EVENTUALLY(user.column("symbols").contains("main"));
                     Driver::type("main");
                     user.click("accept");
                   });
    QCOMPARE(user.find<QLineEdit>("timed")->text(), "only-there:main");
    user.in_dialog([&] { user.click("choose_counter"); },
                   [&](QDialog& dialog) {
                     EVENTUALLY(user.column("catalogue").contains("page-faults"));
                     dialog.reject();
                   });

    const auto process = desk.server.far.start({"sleep", "100"});
    const QString pid = QString::number(process->processId());
    // It is not listed until its exec has set up the command line.
    EVENTUALLY(record::command_of(pid.toInt()).back() == "100");
    user.find<QTabBar>("targets")->setCurrentIndex(1);
    EVENTUALLY(user.column("processes").contains(pid));
    QCOMPARE(user.box.read("asked").count("Enter passphrase"), 1);
    QVERIFY(!qEnvironmentVariableIsSet("SSH_ASKPASS_REQUIRE"));

    // A connection that has dropped is made again.
    desk.server.cut();
    user.find<QTabBar>("targets")->setCurrentIndex(0);
    user.find<QTabBar>("targets")->setCurrentIndex(1);
    EVENTUALLY(user.find("processes")->isVisible());
    user.click_row("processes", static_cast<int>(user.column("processes").indexOf(pid)));
    user.click("record");
    EVENTUALLY(desk.is_in_state("recording"));
    QCOMPARE(user.text("title"), "sleep 100");
    QCOMPARE(user.box.read("asked").count("Enter passphrase"), 3);
    user.click("stop_button");
    EVENTUALLY(desk.is_in_state("stopped"));
    QCOMPARE(desk.server.sessions().size(), 1);
    QCOMPARE(process->state(), QProcess::Running);
    process->terminate();
    finish(*process);
  }

  void a_function_of_the_hosts_program_is_timed_there() {
#if !defined(__x86_64__)
    QSKIP("functions are timed only on x86-64");
#endif
    Desk desk;
    const Driver& user = desk.user;
    desk.launch("known_scopes nested 3");
    EVENTUALLY(desk.is_in_state("ended after") && user.find("run_again_button")->isVisible());
    const auto time = [&](const char* function) {
      Q_EMIT user.window->dashboard()->timing_wanted({function, BUILD_DIR "/bin/known_scopes"});
    };
    time("no_such_function");
    EVENTUALLY(desk.says("banner_text", "On far: "));
    time("main");
    EVENTUALLY(user.column("scopes").contains("main"));
    QCOMPARE(desk.server.sessions().size(), 2);
  }

  void a_hosts_session_is_pulled_and_a_cancelled_pull_is_resumed() {
    Desk desk;
    const Driver& user = desk.user;
    QDir(desk.server.far.file(".")).mkpath("data/cyclescope/sessions");
    const QString original = desk.server.far.file("data/cyclescope/sessions/run.cyclescope");
    QCOMPARE(desk.server.far
                 .run({"cyclescope", "record", "-o", original, "--", "known_obedient", "jitter", "1500000"})
                 .status,
             0);
    desk.list_sessions();
    EVENTUALLY(user.column("host_sessions") == QStringList{"run"});

    desk.server.limit_rate(QFileInfo(original).size() / 10);
    user.click("pull_session_button");
    EVENTUALLY(desk.says("pull_link_text", "Pulling run from far"));
    QVERIFY(user.find("pull_link_progress")->isVisible());
    user.click("pull_link_action");
    QVERIFY(!user.find("pull_link")->isVisible() && user.window->dashboard() == nullptr);

    desk.server.limit_rate(INT64_MAX);
    user.click("pull_session_button");
    EVENTUALLY(desk.is_in_state("ended after"));
    QCOMPARE(store::library_sessions(), std::vector{store::library_folder() / "far-run.cyclescope"});
    QCOMPARE(first_difference(user.session().path(), original.toStdString()), "");
    QVERIFY(desk.says("host", "far"));
  }

  void a_hosts_live_session_is_followed_to_its_end() {
    Desk desk;
    const Driver& user = desk.user;
    const auto recorder = desk.server.far.start({"cyclescope", "record", "--", "cat"});
    EVENTUALLY(desk.server.sessions().size() == 1);
    desk.list_sessions();
    EVENTUALLY(user.column("host_sessions", 6) == QStringList{"recording"});
    user.press(Qt::Key_Return);
    EVENTUALLY(desk.is_in_state("recording"));
    desk.server.unplug();
    EVENTUALLY(desk.says("pull_link_text", "far, which goes on recording"));
    const Nanos cut_ns = desk.end_ns();
    desk.server.restore();
    EVENTUALLY(!user.find("pull_link")->isVisible() && desk.end_ns() > cut_ns);
    QCOMPARE(finish(*recorder).status, 0);
    EVENTUALLY(desk.is_in_state("ended after"));
  }

  void our_own_askpass_masks_a_passphrase_and_never_says_yes_by_default() {
    const Driver user;
    std::optional<QString> answer;
    user.in_dialog([&] { answer = ask_for_ssh("Enter passphrase for <b>key</b>: ", ""); },
                   [](QDialog& dialog) {
                     Driver::type(" open sesame");
                     QTest::keyClick(QApplication::focusWidget(), Qt::Key_Return);
                     QCOMPARE(dialog.findChild<QLineEdit*>()->echoMode(), QLineEdit::Password);
                     QCOMPARE(dialog.findChild<QLabel*>("prompt")->textFormat(), Qt::PlainText);
                   });
    QCOMPARE(answer.value_or("refused"), " open sesame");
    const auto ask_about_key = [&] {
      answer = ask_for_ssh("Continue connecting (yes/no/[fingerprint])? ", "");
    };
    user.in_dialog(ask_about_key,
                   [](QDialog&) { QTest::keyClick(QApplication::focusWidget(), Qt::Key_Return); });
    QVERIFY(!answer);
    user.in_dialog(ask_about_key, [](QDialog& dialog) { dialog.findChild<QPushButton*>("accept")->click(); });
    QCOMPARE(answer.value_or("refused"), "yes");
  }

  void the_flag_records_on_a_host_and_a_signal_stops_it_there() {
    const SshServer server;
    Sandbox box;
    box.set_variable("CYCLESCOPE_SSH", server.ssh_command());
    box.set_variable("XDG_CONFIG_HOME", box.file("config"));
    const auto gui =
        box.start({"cyclescope-gui", "--host", "far", "-o", Sandbox::session, "--", "sleep", "100"});
    EVENTUALLY(box.read("config/cyclescope/cyclescope.conf").contains("recent="));
    gui->terminate();
    QCOMPARE(finish(*gui).status, 0);
    QCOMPARE(box.info("ended_cleanly"), "yes");
    QCOMPARE(first_difference(box.path(), server.sessions().value(0).toStdString()), "");
    CHECK_CONTAINS(box.run({"cyclescope-gui", "--host", "far", Sandbox::session}).err,
                   "--host does not go with");
  }
};

QTEST_MAIN(TestHosts)
#include "test_hosts.moc"
