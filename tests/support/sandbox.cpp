#include "support/sandbox.hpp"

#include "probe/core/perf_event.hpp"

#include <grp.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <QJsonDocument>
#include <QStandardPaths>

#include <csignal>

namespace cs::test {
namespace {

constexpr int longest_run_ms = 300'000;

void refuse_perf_events() {
  std::array<sock_filter, 4> code{{
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EACCES),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  }};
  const sock_fprog filter{code.size(), code.data()};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0)
    _exit(99);
}

void give_up(Rights rights) {
  constexpr uid_t nobody = 65534;
  if (rights != Rights::ours && geteuid() == 0 &&
      (setgroups(0, nullptr) != 0 || setgid(nobody) != 0 || setuid(nobody) != 0))
    _exit(99);
  if (rights == Rights::no_perf) refuse_perf_events();
}

// 'nobody' may not be able to reach the build, so the programs and what they hand to a command are copied to
// where anyone can.
QString programs_folder() {
  static const QTemporaryDir folder;
  static const bool filled = [] {
    const QDir built(BUILD_DIR "/bin");
    QDir().mkpath(folder.filePath("bin"));
    QProcess::execute("cp", {"-RL", BUILD_DIR "/lib", folder.path()});
    for (const QString& name : built.entryList({"cyclescope", "cyclescope-demo", "cyclescope-gui",
                                                "libcyclescope-timed.so", "known_*", "bench_*"},
                                               QDir::Files))
      QFile::copy(built.filePath(name), folder.filePath("bin/" + name));
    return chmod(qPrintable(folder.path()), 0755) == 0;
  }();
  return filled ? folder.filePath("bin") : BUILD_DIR "/bin";
}

Result succeeded(const Result& result) {
  if (result.status != 0)
    fail(QString("a command failed with status %1: %2").arg(result.status).arg(result.err));
  return result;
}

}  // namespace

QJsonObject Rows::named(const QString& name) const {
  for (const QJsonObject& row : *this) {
    for (const char* key : {"name", "type", "kind", "key"}) {
      if (!row.contains(key)) continue;
      if (row[key] == name) return row;
      break;
    }
  }
  return {};
}

QStringList Rows::texts(const QString& column) const {
  QStringList texts;
  for (const QJsonObject& row : *this) texts.append(row[column].toString());
  return texts;
}

Rows parse_rows(const QString& json) {
  const QJsonDocument document = QJsonDocument::fromJson(json.toUtf8());
  if (!document.isArray()) fail("this is not a JSON array: " + json.left(400));
  Rows rows;
  for (const auto& row : document.array()) rows.append(row.toObject());
  return rows;
}

Sandbox::Sandbox() {
  chmod(qPrintable(folder_.path()), 0777);
  environment_.insert("PATH", programs_folder() + ":" + environment_.value("PATH"));
  environment_.insert("XDG_DATA_HOME", file("data"));
  environment_.insert("XDG_CONFIG_HOME", file("config"));
}

void Sandbox::write(const QString& name, const QByteArray& bytes) const {
  QDir().mkpath(QFileInfo(file(name)).path());
  QFile out(file(name));
  if (!out.open(QIODevice::WriteOnly) || out.write(bytes) != bytes.size()) fail("cannot write " + name);
}

QByteArray Sandbox::read(const QString& name) const {
  QFile in(file(name));
  return in.open(QIODevice::ReadOnly) ? in.readAll() : QByteArray();
}

std::unique_ptr<QProcess> Sandbox::start(const QStringList& command, Rights rights) const {
  auto process = std::make_unique<QProcess>();
  process->setWorkingDirectory(folder_.path());
  process->setProcessEnvironment(environment_);
  process->setChildProcessModifier([rights] {
    setsid();
    for (const int signal : {SIGINT, SIGQUIT, SIGHUP, SIGPIPE}) std::signal(signal, SIG_DFL);
    give_up(rights);
  });
  process->start(QStandardPaths::findExecutable(command.front(), environment_.value("PATH").split(':')),
                 command.mid(1));
  if (!process->waitForStarted(longest_run_ms)) fail("cannot start " + command.front());
  return process;
}

Result finish(QProcess& process) {
  process.closeWriteChannel();
  if (process.state() != QProcess::NotRunning && !process.waitForFinished(longest_run_ms))
    fail(process.program() + " did not end");
  return {process.exitCode() + (process.exitStatus() == QProcess::CrashExit ? 128 : 0),
          process.readAllStandardOutput(), process.readAllStandardError()};
}

void await_line(QProcess& process, const QByteArray& line) {
  while (process.canReadLine() || process.waitForReadyRead(longest_run_ms)) {
    if (process.canReadLine() && process.readLine().trimmed() == line) return;
  }
  fail(QString("%1 never printed '%2': %3").arg(process.program(), line, process.readAllStandardError()));
}

void send_signal(const QProcess& process, int signal) {
  if (process.processId() > 0) kill(static_cast<pid_t>(process.processId()), signal);
}

void freeze(const QProcess& process) {
  send_signal(process, SIGSTOP);
  siginfo_t change{};
  while (waitid(P_PID, static_cast<id_t>(process.processId()), &change, WSTOPPED | WEXITED | WNOWAIT) != 0 &&
         errno == EINTR) {
  }
  if (change.si_code != CLD_STOPPED) fail(process.program() + " did not stop");
}

Result Sandbox::run(const QStringList& command, Rights rights) const {
  return finish(*start(command, rights));
}

QStringList Sandbox::record_command(const QStringList& arguments) {
  return QStringList{"cyclescope", "record", "-f", "-o", session} + arguments;
}

Result Sandbox::record(const QStringList& arguments, Rights rights) const {
  return succeeded(run(record_command(arguments), rights));
}

void Sandbox::await_session() const {
  if (!QTest::qWaitFor([this] { return QFile::exists(file(session)); }, patience_ms))
    fail("the session never appeared");
}

Rows Sandbox::report(const QString& table, const QStringList& arguments) const {
  await_session();
  return parse_rows(
      succeeded(
          run(QStringList{"cyclescope", "report", session, "--format", "json", "--table", table} + arguments))
          .out);
}

void add_a_row_for_each_of_the_rights() {
  QTest::addColumn<Rights>("rights");
  QTest::newRow("as we are") << Rights::ours;
  QTest::newRow("no root") << Rights::no_root;
  QTest::newRow("perf refused") << Rights::no_perf;
}

bool perf_works(Rights rights) {
  namespace perf = cyclescope::perf;
  const pid_t child = fork();
  if (child == 0) {
    give_up(rights);
    _exit(perf::open_event(
              perf::attributes_for({PERF_TYPE_SOFTWARE, {PERF_COUNT_SW_PAGE_FAULTS}}, perf::Levels::user), 0,
              -1, -1) < 0
              ? 1
              : 0);
  }
  int status = 0;
  return waitpid(child, &status, 0) == child && status == 0;
}

}  // namespace cs::test
