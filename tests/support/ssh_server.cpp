#include "support/ssh_server.hpp"

#include "base/environment.hpp"
#include "store/session_file.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <QRegularExpression>
#include <QStandardPaths>

#include <csignal>
#include <list>

namespace cs::test {
namespace {

constexpr const char* sshd = "/usr/sbin/sshd";

// Bytes on their way in one direction.
struct Flow {
  int from = -1;
  int to = -1;
  std::string held;

  [[nodiscard]] pollfd awaited() const {
    return held.empty() ? pollfd{from, POLLIN, 0} : pollfd{to, POLLOUT, 0};
  }

  // Returns how many it has read, or -1 at the end.
  ssize_t move(std::int64_t most) {
    if (!held.empty()) {
      const ssize_t count = send(to, held.data(), held.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
      if (count < 0) return -1;
      held.erase(0, static_cast<std::size_t>(count));
      return 0;
    }
    held.resize(static_cast<std::size_t>(most));
    const ssize_t count = read(from, held.data(), held.size());
    if (count <= 0) return -1;
    held.resize(static_cast<std::size_t>(count));
    return count;
  }
};

QStringList dump_of(const std::filesystem::path& path) {
  QProcess shell;
  shell.start("sqlite3", {"-readonly", "-cmd", ".timeout 5000", path.c_str(), ".dump --preserve-rowids"});
  const Result result = finish(shell);
  if (!result.err.isEmpty() || !result.out.contains("INSERT INTO progress"))
    fail("sqlite3 gave no dump: " + result.err);
  static const QRegularExpression writer(R"((INSERT INTO progress[^\n]*)'[^'\n]*')");
  return QString(result.out).replace(writer, R"(\1NULL)").split('\n');
}

}  // namespace

QString SshServer::why_not() {
  if (QFile::exists(sshd) && !QStandardPaths::findExecutable("ssh").isEmpty()) return {};
  return "openssh-server and openssh-client are not installed";
}

SshServer::SshServer(const QString& passphrase) : listener_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  if (bind(listener_.get(), generic, size) != 0 || listen(listener_.get(), 16) != 0 ||
      getsockname(listener_.get(), generic, &size) != 0)
    fail("cannot listen on loopback");
  // As root, sshd wants the empty folder that its service would have made.
  if (geteuid() == 0) QDir().mkpath("/run/sshd");

  far.write("ssh/log", "");
  far.run({"ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", "ssh/host"});
  far.run({"ssh-keygen", "-q", "-t", "ed25519", "-a", "1", "-N", passphrase, "-f", "ssh/user"});
  QString settings = "HOME=" + far.file(".");
  for (const QString& line : far.run({"env"}).out.split('\n')) {
    if (line.contains(QRegularExpression("^(PATH|XDG_DATA_HOME|[A-Z]+SAN_OPTIONS)=")))
      settings += " \"" + line + '"';
  }
  const QString folder = far.file("ssh");
  far.write("ssh/server",
            QString("HostKey %1/host\nAuthorizedKeysFile %1/user.pub\nStrictModes no\nUsePAM no\n"
                    "PasswordAuthentication no\nKbdInteractiveAuthentication no\nSetEnv %2\n"
                    "ForceCommand cd && eval \"$SSH_ORIGINAL_COMMAND\"\n")
                .arg(folder, settings)
                .toUtf8());
  far.write("ssh/known", "far " + far.read("ssh/host.pub"));
  far.write("ssh/config",
            QString("HostName 127.0.0.1\nPort %2\nHostKeyAlias far\nUserKnownHostsFile %1/known\n"
                    "IdentityFile %1/user\nIdentityAgent none\nKexAlgorithms curve25519-sha256\n")
                .arg(folder)
                .arg(ntohs(address.sin_port))
                .toUtf8());
  thread_ = std::thread([this] { accept_connections(); });
}

SshServer::~SshServer() {
  is_closing_ = true;
  thread_.join();
  // A test that has failed may have left a recorder running.
  for (const QString& path : sessions()) {
    try {
      if (const auto pid = store::writing_process(*store::open_session(path.toStdString()));
          pid && *pid != getpid())
        kill(static_cast<pid_t>(*pid), SIGTERM);
    } catch (const Error&) {
      // A file that is not a session has no recorder.
    }
  }
}

QStringList SshServer::sessions() const {
  QStringList paths;
  for (const QFileInfo& file : QDir(far.file("data/cyclescope/sessions")).entryInfoList({"*.cyclescope"}))
    paths.append(file.absoluteFilePath());
  return paths;
}

void SshServer::unplug() {
  is_unplugged_ = true;
  cut();
}

void SshServer::accept_connections() {
  std::list<std::jthread> relays;
  while (!is_closing_) {
    if (pollfd waiting{listener_.get(), POLLIN, 0}; poll(&waiting, 1, 20) <= 0) continue;
    FileDescriptor client(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    const int on = 1;
    setsockopt(client.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    if (!is_unplugged_) relays.emplace_back([this, client = std::move(client)] { relay(client); });
  }
}

void SshServer::relay(const FileDescriptor& client) {
  const int cuts_before = cuts_;
  std::int64_t left_bytes = most_bytes_;
  std::array<int, 2> ends{};
  socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
  FileDescriptor server(ends[0]);
  std::vector<std::string> words{sshd, "-i", "-f", far.path("ssh/server"), "-E", far.path("ssh/log")};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO}) posix_spawn_file_actions_adddup2(&actions, ends[1], fd);
  pid_t pid = 0;
  const int error = posix_spawn(&pid, sshd, &actions, nullptr, pointers_to(words).data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  if (error != 0) return;
  ++connections_;

  Flow up{client.get(), server.get()};
  Flow down{server.get(), client.get()};
  while (cuts_ == cuts_before && !is_closing_ && (left_bytes > 0 || !down.held.empty())) {
    const std::int64_t rate = bytes_a_second_;
    std::array fds{up.awaited(), rate == 0 ? pollfd{-1, 0, 0} : down.awaited()};
    poll(fds.data(), fds.size(), 20);
    if (fds[0].revents != 0 && up.move(1 << 16) < 0) break;
    if (fds[1].revents == 0) continue;
    const ssize_t count = down.move(std::min({left_bytes, rate / 20 + 1, std::int64_t{1} << 16}));
    if (count < 0) break;
    left_bytes -= count;
    sent_bytes_ += count;
    std::this_thread::sleep_for(std::chrono::microseconds(count * 1'000'000 / rate));
  }
  shutdown(client.get(), SHUT_RDWR);
  server = {};
  waitpid(pid, nullptr, 0);
}

QString first_difference(const std::filesystem::path& one, const std::filesystem::path& other) {
  const QStringList ones = dump_of(one);
  const QStringList others = dump_of(other);
  const auto [a, b] = std::ranges::mismatch(ones, others);
  if (a == ones.end() && b == others.end()) return {};
  return ones.value(a - ones.begin()).left(200) + " against " + others.value(b - others.begin()).left(200);
}

}  // namespace cs::test
