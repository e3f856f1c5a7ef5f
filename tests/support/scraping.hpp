// Talks HTTP to servers that a test has started on loopback, and takes a scrape apart.
#pragma once

#include "base/file_descriptor.hpp"
#include "support/sandbox.hpp"

#include <netinet/in.h>
#include <sys/socket.h>

#include <QRegularExpression>

namespace cs::test {

class Connection {
 public:
  explicit Connection(int port) : socket_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    const timeval patience{60, 0};
    setsockopt(socket_.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    const sockaddr_in address{AF_INET, htons(static_cast<std::uint16_t>(port)), {htonl(INADDR_LOOPBACK)}};
    if (connect(socket_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
      fail(QString("cannot connect to port %1").arg(port));
  }

  // Returns false once the server has hung up.
  bool write(const QByteArray& bytes) const {
    return send(socket_.get(), bytes.data(), static_cast<std::size_t>(bytes.size()), MSG_NOSIGNAL) ==
           bytes.size();
  }

  // Until the server hangs up.
  [[nodiscard]] QByteArray read_all() const {
    QByteArray all;
    std::array<char, 65536> part{};
    while (true) {
      const ssize_t count = recv(socket_.get(), part.data(), part.size(), 0);
      if (count > 0) all.append(part.data(), count);
      if (count < 0 && errno == EAGAIN) fail("the server never hung up");
      if (count == 0 || (count < 0 && errno != EINTR)) return all;
    }
  }

 private:
  FileDescriptor socket_;
};

struct Answer {
  int status = 0;  // 0 if there was no answer
  QString headers;
  QByteArray body;
};

// Each of `headers` ends in CR LF.
inline Answer ask(int port, const QByteArray& request = "GET /metrics", const QByteArray& headers = {}) {
  const Connection connection(port);
  connection.write(request + " HTTP/1.0\r\n" + headers + "\r\n");
  const QByteArray all = connection.read_all();
  const qsizetype end = all.indexOf("\r\n\r\n");
  return {all.mid(9, 3).toInt(), all.left(end), all.mid(end + 4)};
}

// A process that has said on stderr which port it took. `pattern` captures that.
struct Listener {
  Listener(const Sandbox& box, const QStringList& command, const QString& pattern)
      : process(box.start(command)) {
    process->setReadChannel(QProcess::StandardError);
    const QRegularExpression expression(pattern);
    while (!expression.match(said).hasMatch()) {
      if (!process->waitForReadyRead(120'000)) fail(command.front() + " never listened: " + said);
      said += process->readAllStandardError();
    }
    port = expression.match(said).captured(1).toInt();
  }
  Listener(Listener&&) = default;
  ~Listener() {
    if (!process) return;
    process->terminate();
    process->waitForFinished();
  }

  std::unique_ptr<QProcess> process;
  QString said;
  int port = 0;
};

inline Listener serve_metrics(const Sandbox& box, const QStringList& arguments = {Sandbox::session}) {
  return {box, QStringList{"cyclescope", "metrics", "--listen", "0"} + arguments,
          R"(serving http://127\.0\.0\.1:(\d+)/metrics)"};
}

// The series of a scrape, by their names and labels as they are written, less "cyclescope_".
class Scrape : public QMap<QString, double> {
 public:
  explicit Scrape(const QString& text) {
    for (const QString& whole : text.split('\n', Qt::SkipEmptyParts)) {
      if (whole.startsWith('#')) continue;
      const QString line = whole.left(whole.indexOf(" # {call="));
      const QString series = line.left(line.lastIndexOf(' ')).mid(QString("cyclescope_").size());
      if (contains(series)) fail("a series comes twice: " + series);
      insert(series, line.mid(line.lastIndexOf(' ')).toDouble());
      if (line != whole) exemplars.insert(series, whole.mid(line.size() + 3));
    }
  }

  // Those of this name whose labels hold this text.
  [[nodiscard]] QMap<QString, double> matching(const QString& name, const QString& labels = {}) const {
    QMap<QString, double> found;
    for (auto one = lowerBound(name + '{'); one != end() && one.key().startsWith(name + '{'); ++one) {
      if (one.key().contains(labels)) found.insert(one.key(), one.value());
    }
    return found;
  }

  // Returns -1 unless exactly one series matches.
  [[nodiscard]] double one(const QString& name, const QString& labels = {}) const {
    const QMap<QString, double> found = matching(name, labels);
    return found.size() == 1 ? found.first() : -1;
  }

  QMap<QString, QString> exemplars;
};

}  // namespace cs::test
